// A command is data: its words, what it takes and a function. A file of them has a line in commands.def.
//
//   commands.push_back({.words = "cron rm", .summary = "Remove a job", .arguments = {{"id", "The job"}},
//                       .run = [](invocation& call) { call.request("cron.remove", {{"id", call.text("id")}});
//                       }});
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "app/cli/gateway_client.hpp"

namespace holdfast {

struct settings;
struct state_paths;

/// As in sysexits.h.
enum class exit_status { ok = 0, failed = 1, usage = 64, bad_config = 78 };

/// Ends a command. The message, if there is one, goes to standard error.
struct command_failure : std::runtime_error {
  explicit command_failure(const std::string& message, exit_status code = exit_status::failed)
      : std::runtime_error(message), status(code) {}
  exit_status status;
};

template <class T>
T or_fail(result<T> outcome, exit_status status = exit_status::failed) {
  if (!outcome) throw command_failure(outcome.error().message, status);
  return std::move(*outcome);
}

enum class occurs { optional, once, repeated };

struct command_argument {
  std::string name;
  std::string help;
  occurs count = occurs::once;
};

struct command_option {
  /// Without dashes.
  std::string name;
  /// What the help calls its value, such as "DURATION". Empty for a flag.
  std::string value;
  std::string help;
  occurs count = occurs::optional;
  char letter{};
};

/// One run of a command. Its methods throw `command_failure`.
class invocation {
 public:
  using values = std::map<std::string, std::vector<std::string>, std::less<>>;
  explicit invocation(values given);
  ~invocation();

  /// Options and arguments, by name.
  bool has(std::string_view name) const;
  std::string text(std::string_view name, std::string_view fallback = {}) const;
  std::vector<std::string> all(std::string_view name) const;
  std::int64_t number(std::string_view name, std::int64_t fallback) const;
  duration time_span(std::string_view name, duration fallback) const;

  /// These honour `--config`. A bad config ends the command with `bad_config`.
  const state_paths& paths();
  const settings& config();

  /// From `--url` and `--token`, the environment, or else the config and the state folder.
  gateway_address address();
  /// A new connection. Without `--url` or `--token`, it goes to the gateway that runs on the state folder.
  result<std::unique_ptr<gateway_client>> connect(const std::vector<std::string>& caps = {});
  /// As `connect`, but keeps trying while no gateway answers.
  std::unique_ptr<gateway_client> reconnect(duration patience);
  /// Connects at the first use.
  gateway_client& gateway();
  /// As `gateway`, but null if none answers: for commands that also work while it is down.
  gateway_client* running_gateway();
  json::value request(std::string_view method, json::object params = {});

  /// Prints `answer` if `--json` was given, and otherwise calls `for_people`.
  void show(const json::value& answer, const std::function<void()>& for_people) const;

 private:
  values given_;
  std::shared_ptr<const state_paths> paths_;
  std::shared_ptr<const settings> config_;
  std::unique_ptr<gateway_client> gateway_;
};

/// Every command also takes `--config`, `--url`, `--token` and `--json`.
struct command {
  /// "chat", or "cron add". A noun can be a command and have verbs too; without `run` it only gives the
  /// summary.
  std::string words;
  std::string summary;
  std::vector<command_argument> arguments;
  std::vector<command_option> options;
  std::function<void(invocation&)> run;
};

using command_list = std::vector<command>;

} // namespace holdfast
