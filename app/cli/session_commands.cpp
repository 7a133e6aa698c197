// `holdfast sessions ...`
#include "app/cli/command.hpp"
#include "app/cli/conversation.hpp"
#include "app/cli/output.hpp"
#include "app/io/time_text.hpp"

namespace holdfast {

namespace {

void list_sessions(invocation& call) {
  json::object params{{"limit", call.number("limit", 50)}, {"agentId", call.text("agent")}};
  if (call.has("search")) params.emplace("search", call.text("search"));
  const auto answer = call.request("sessions.list", std::move(params));
  call.show(answer, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const auto& session : list_at(answer, "sessions"))
      rows.push_back({text_at(session, "key"), text_at(session, "status"),
                      local_time(wall_time{duration{number_at(session, "updatedAt")}}),
                      text_at(session, "model"), text_at(session, "totalTokens"), text_at(session, "label")});
    print_table({"KEY", "STATUS", "UPDATED", "MODEL", "TOKENS", "LABEL"}, rows, "No sessions.");
    if (flag_at(answer, "hasMore"))
      print_line(fmt::format("{} of {}; --limit shows more.", rows.size(), number_at(answer, "totalCount")));
  });
}

void history(invocation& call) {
  const auto answer =
      call.request("chat.history", {{"sessionKey", call.text("key")}, {"limit", call.number("limit", 50)}});
  if (!answer.as_object().contains("sessionId"))
    throw command_failure("there is no session " + text_at(answer, "sessionKey"));
  call.show(answer, [&] { print_history(answer); });
}

void abort_session(invocation& call) {
  const auto answer = call.request("sessions.abort", {{"key", call.text("key")}});
  call.show(answer, [&] {
    print_line(flag_at(answer, "aborted")
                   ? fmt::format("Aborted {} run(s).", list_at(answer, "runIds").size())
                   : "Nothing was running.");
  });
}

void reset(invocation& call) {
  const auto answer = call.request("sessions.reset", {{"key", call.text("key")}});
  call.show(answer, [&] { print_line(fmt::format("Reset {}.", text_at(answer, "key"))); });
}

void erase_session(invocation& call) {
  const auto answer = call.request("sessions.delete", {{"key", call.text("key")}, {"reportErasure", true}});
  if (!flag_at(answer, "deleted")) throw command_failure("there is no session " + text_at(answer, "key"));
  call.show(answer, [&] {
    print_line(
        fmt::format("Deleted {}.{}", text_at(answer, "key"),
                    flag_at(answer, "erased") ? "" : " The gateway is still erasing its last traces."));
  });
}

} // namespace

void add_session_commands(command_list& commands) {
  const command_option limit{"limit", "COUNT", "Show at most this many (default 50)"};
  const std::vector<command_option> filters{limit,
                                            {"agent", "ID", "Only this agent's"},
                                            {"search", "TEXT", "Only those with this in their key or label"}};
  const std::vector<command_argument> key{{"key", "The session, such as main"}};
  commands.insert(
      commands.end(),
      {
          {.words = "sessions",
           .summary = "List and manage conversations",
           .options = filters,
           .run = list_sessions},
          {.words = "sessions list",
           .summary = "List sessions, the most recent first",
           .options = filters,
           .run = list_sessions},
          {.words = "sessions history",
           .summary = "Print a session's newest messages",
           .arguments = key,
           .options = {limit},
           .run = history},
          {.words = "sessions abort",
           .summary = "End a session's running and waiting turns",
           .arguments = key,
           .run = abort_session},
          {.words = "sessions reset", .summary = "Begin an empty transcript", .arguments = key, .run = reset},
          {.words = "sessions delete",
           .summary = "Erase a session with all its transcripts",
           .arguments = key,
           .run = erase_session},
      });
}

} // namespace holdfast
