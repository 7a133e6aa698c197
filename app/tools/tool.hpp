// What it takes to add a tool.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "messages/tool.hpp"

namespace holdfast {

/// One operation on one call. Copies share it, and it reports from any thread. The first report other than
/// `progress` ends it, and later ones are dropped. Dropping every copy without one fails the call.
class tool_call {
 public:
  struct state;
  explicit tool_call(std::shared_ptr<state> shared) : state_(std::move(shared)) {}

  const call_row& row() const;
  /// They fit the tool's schema. actors/tools/arguments.hpp reads them.
  const json::value& arguments() const { return row().arguments; }
  const delivery_claim& claim() const;
  bool may_restart() const;

  // Text need not be valid UTF-8, and a report's `call` is filled in.
  void progress(std::string_view text) const;
  void succeed(std::string text) const { finish({.text = std::move(text)}); }
  void fail(std::string text) const { finish({.text = std::move(text), .is_error = true}); }
  /// So a call can be the `then` of work on the blocking pool.
  void operator()(result<std::string> text) const {
    if (text) return succeed(std::move(*text));
    fail(std::move(text.error().message));
  }
  void finish(tool_finished outcome) const;
  void unknown(std::string reason) const;
  void prepared(std::string evidence) const;
  void released() const;

  /// `cancel` runs on the Asio thread if the call is stopped or released early; it must still report. Set it
  /// on that thread.
  void on_stop(std::function<void()> cancel) const;

 private:
  std::shared_ptr<state> state_;
};

/// Each action starts on the Asio thread and must not block it. Only `run` is required; `tool_operation` says
/// what each one reports. The host never starts an action again while it is under way for the same call.
struct tool {
  using action = std::function<void(const tool_call&)>;

  tool_spec spec;
  action run;
  action prepare;
  /// For a checkable call. Without it, the outcome is unknown.
  action settle;
  action watch;
  /// For work that outlives the process, which no `on_stop` knows of.
  std::function<void(call_id)> stop;
  action release;
};

/// Parses a schema that is part of the program.
json::object tool_schema(std::string_view text);

} // namespace holdfast
