#include <cstdio>
#include <deque>
#include <thread>

#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/diagnostics/log_file.hpp"
#include "config/paths.hpp"
#include "messages/log.hpp"
#include "messages/log_record.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration follow_interval = 100ms;

class line_filter {
 public:
  explicit line_filter(const invocation& call)
      : level_(spdlog::level::from_str(call.text("level", "trace"))),
        subsystem_(call.text("subsystem")),
        session_(call.text("session")),
        run_(call.text("run")) {
    if (level_ == log_level::off)
      throw command_failure("--level must be debug, info, warn or error", exit_status::usage);
  }

  bool admits(const log_record& record) const {
    const auto& key = record.session.value;
    // A short name stands for that session of any agent.
    const bool in_session =
        session_.empty() || key == session_ || key.substr(key.find(':', key.find(':') + 1) + 1) == session_;
    return in_session && spdlog::level::from_str(record.level) >= level_ &&
           (subsystem_.empty() || record.subsystem == subsystem_) &&
           (run_.empty() || record.run.value == run_);
  }

 private:
  log_level level_;
  std::string subsystem_;
  std::string session_;
  std::string run_;
};

void show_logs(invocation& call) {
  if (call.has("url"))
    throw command_failure("logs reads the state folder of this machine, and takes no --url",
                          exit_status::usage);
  const auto limit = call.number("limit", 200);
  if (limit < 0) throw command_failure("--limit must be 0 or more", exit_status::usage);
  const line_filter filter{call};
  const auto folder = call.paths().logs();
  if (!call.has("follow") && !std::filesystem::exists(folder))
    throw command_failure(fmt::format("there is no log in {} yet", folder.string()));

  log_reader reader{folder};
  for (auto kept = static_cast<std::size_t>(limit);; kept = SIZE_MAX) {
    std::deque<log_record> records;
    reader.read([&](std::string_view line) {
      // A crash or a full disk can leave half a line.
      auto record = parse_json(line)
                        .and_then(from_json<log_record>)
                        .value_or(log_record{
                            .level = "warning", .subsystem = "unreadable", .message = valid_utf8(line)});
      if (filter.admits(record)) records.push_back(std::move(record));
      if (records.size() > kept) records.pop_front();
    });
    for (const auto& record : records)
      print_line(call.has("json") ? json::serialize(to_json(record)) : log_text(record));
    if (!call.has("follow") || std::fflush(stdout) != 0) return;
    std::this_thread::sleep_for(follow_interval);
  }
}

} // namespace

void add_log_commands(command_list& commands) {
  commands.push_back(
      {.words = "logs",
       .summary = "Print the gateway's log",
       .options = {{.name = "follow", .help = "Keep printing, across restarts too", .letter = 'f'},
                   {.name = "limit", .value = "N", .help = "How many past lines (200)", .letter = 'n'},
                   {"level", "LEVEL", "Only this level and above"},
                   {"subsystem", "NAME", "Only this subsystem"},
                   {"session", "KEY", "Only this session"},
                   {"run", "ID", "Only this run"}},
       .run = show_logs});
}

} // namespace holdfast
