// `holdfast tasks` and `holdfast approvals`.
#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/tasks/lost_task.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

std::string status_of(const json::value& task) {
  return text_at(task, "error") == lost_task_error ? "lost" : text_at(task, "status");
}

void list_tasks(invocation& call) {
  json::object params{{"limit", call.number("limit", 100)}};
  if (call.has("status")) params.emplace("status", call.text("status"));
  if (call.has("session")) params.emplace("sessionKey", call.text("session"));
  const auto answer = call.request("tasks.list", std::move(params));
  call.show(answer, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const auto& task : list_at(answer, "tasks"))
      rows.push_back({text_at(task, "id"), status_of(task), text_at(task, "runtime"),
                      time_at(task, "createdAt"), text_at(task, "sessionKey"),
                      std::string{first_bytes(text_at(task, "title"), 60)}});
    print_table({"ID", "STATUS", "RUNTIME", "STARTED", "SESSION", "TITLE"}, rows, "No tasks.");
    if (!text_at(answer, "nextCursor").empty())
      print_line("There are older tasks; raise --limit to see them.");
  });
}

void show_task(invocation& call) {
  const auto answer = call.request("tasks.get", {{"taskId", call.text("id")}});
  call.show(answer, [&] {
    const auto& task = value_at(answer, "task");
    print_line(fmt::format("Task     {} ({})\nTitle    {}\nStatus   {}\nSession  {}", text_at(task, "id"),
                           text_at(task, "runtime"), text_at(task, "title"), status_of(task),
                           text_at(task, "sessionKey")));
    if (const auto child = text_at(task, "childSessionKey"); !child.empty()) print_line("Child    " + child);
    print_line("Started  " + time_at(task, "createdAt"));
    if (number_at(task, "endedAt") != 0) print_line("Ended    " + time_at(task, "endedAt"));
    const auto output = text_at(task, "terminalSummary") + text_at(task, "progressSummary");
    if (!output.empty()) print_line("\n" + output.substr(0, output.find_last_not_of('\n') + 1));
  });
}

void cancel_one(invocation& call) {
  const auto answer = call.request("tasks.cancel", {{"taskId", call.text("id")}});
  if (!flag_at(answer, "cancelled")) throw command_failure(text_at(answer, "reason"));
  call.show(answer, [&] { print_line("Cancelled task " + call.text("id") + "."); });
}

/// No table, for nothing that is to be approved may be cut short.
void list_approvals(invocation& call) {
  const auto answer = call.request("exec.approval.list");
  call.show(answer, [&] {
    if (answer.as_array().empty()) print_line("No approvals are pending.");
    for (const auto& pending : answer.as_array()) {
      print_line(fmt::format("{}  {}  expires {}", text_at(pending, "id"),
                             text_at(pending, "request.sessionKey"), time_at(pending, "expiresAtMs")));
      std::istringstream lines{text_at(pending, "request.command")};
      for (std::string line; std::getline(lines, line);) print_line("    " + line);
    }
  });
}

void decide(invocation& call, std::string_view decision, std::string_view confirmation) {
  const auto answer =
      call.request("exec.approval.resolve", {{"id", call.text("id")}, {"decision", decision}});
  call.show(answer, [&] { print_line(confirmation); });
}

void list_grants(invocation& call) {
  const auto answer = call.request("exec.grants.list");
  call.show(answer, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const auto& grant : list_at(answer, "grants"))
      rows.push_back({text_at(grant, "grantId"), text_at(grant, "agentId"), time_at(grant, "createdAtMs"),
                      text_at(grant, "command")});
    print_table({"ID", "AGENT", "GRANTED", "COMMAND"}, rows, "No command is always allowed.");
  });
}

void revoke_grant(invocation& call) {
  const auto answer = call.request("exec.grants.revoke", {{"grantId", call.text("id")}});
  call.show(answer, [] { print_line("Revoked."); });
}

} // namespace

void add_task_commands(command_list& commands) {
  const command_argument task{"id", "The task"};
  const command_argument approval{"id", "The approval"};
  commands.insert(commands.end(),
                  {{.words = "tasks", .summary = "Background commands and subagents"},
                   {.words = "tasks list",
                    .summary = "List tasks, newest first",
                    .options = {{"status", "STATUS",
                                 "Only running, completed, failed, timed_out, cancelled or lost ones"},
                                {"session", "KEY", "Only those of this session"},
                                {"limit", "COUNT", "At most this many (100)"}},
                    .run = list_tasks},
                   {.words = "tasks show",
                    .summary = "Show a task with its output",
                    .arguments = {task},
                    .run = show_task},
                   {.words = "tasks cancel",
                    .summary = "End a task and its processes",
                    .arguments = {task},
                    .run = cancel_one},
                   {.words = "approvals", .summary = "Commands that wait for your decision"},
                   {.words = "approvals list", .summary = "List what is pending", .run = list_approvals},
                   {.words = "approvals approve",
                    .summary = "Let a command run",
                    .arguments = {approval},
                    .options = {{"always", "", "Also allow exactly this command from now on"}},
                    .run =
                        [](invocation& call) {
                          decide(call, call.has("always") ? "allow-always" : "allow-once", "Approved.");
                        }},
                   {.words = "approvals deny",
                    .summary = "Refuse a command",
                    .arguments = {approval},
                    .run = [](invocation& call) { decide(call, "deny", "Denied."); }},
                   {.words = "approvals grants",
                    .summary = "List the commands that are always allowed",
                    .run = list_grants},
                   {.words = "approvals revoke",
                    .summary = "Make an always allowed command ask again",
                    .arguments = {{"id", "The grant"}},
                    .run = revoke_grant}});
}

} // namespace holdfast
