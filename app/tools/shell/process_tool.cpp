#include "app/tools/shell/process_tool.hpp"

#include "actors/runtime.hpp"
#include "actors/tools/arguments.hpp"
#include "app/tools/shell/exec_tool.hpp"
#include "messages/text.hpp"
#include "persistence/queries/task_lists.hpp"

namespace holdfast {

namespace {

constexpr std::size_t poll_bytes = 4096;

result<std::string> list_own(database& db, const session_key& session) {
  std::string lines;
  for (const auto& task : list_tasks(db, {.session = session, .limit = 50})) {
    const auto title = first_bytes(task.title, 120);
    lines += fmt::format("{} {} {} {}\n", task.id, name_of(task.status), name_of(task.runtime),
                         title.substr(0, title.find('\n')));
  }
  return lines.empty() ? "This session has no tasks." : lines;
}

result<task_row> own_task(database& db, const call_row& call) {
  const auto name = text_argument(call.arguments, "sessionId");
  if (name.empty()) return failure(error_code::invalid, "sessionId is required for this action.");
  const auto id = from_json<task_id>(json::value(name));
  auto task = id ? known_task(db, *id) : std::nullopt;
  if (!task || task->session != call.session)
    return failure(error_code::not_found,
                   fmt::format("This session has no task {}.", first_bytes(name, 100)));
  return std::move(*task);
}

result<std::string> describe(database& db, const spool& folders, const call_row& call) {
  const auto task = own_task(db, call);
  if (!task) return std::unexpected{task.error()};
  const auto output =
      task->ended_at ? task->output : readable_output(folders.output_so_far({task->id.value}));
  const bool whole = text_argument(call.arguments, "action") == "log" || output.size() <= poll_bytes;
  return fmt::format("Task {}: {}.{}\n{}", task->id, name_of(task->status),
                     whole ? "" : " The end of its output follows; log has more.",
                     whole ? output : last_bytes(output, poll_bytes));
}

result<std::string> write_to(database& db, const spool& folders, const call_row& call) {
  const auto task = own_task(db, call);
  if (!task) return std::unexpected{task.error()};
  if (task->runtime != task_runtime::cli) return failure(error_code::invalid, "A subagent takes no input.");
  const auto data = text_argument(call.arguments, "data");
  const auto written = folders.write_input({task->id.value}, data, flag_argument(call.arguments, "eof"));
  if (!written)
    return failure(error_code::invalid,
                   fmt::format("Cannot write to task {}: {}.", task->id, written.error().message));
  return fmt::format("Wrote {} bytes to task {}.", data.size(), task->id);
}

void kill(const shell_host& host, const runtime& actors, const tool_call& call) {
  host.pool.query(
      [row = call.row()](database& db) { return own_task(db, row); },
      [&actors, call](const result<task_row>& task) {
        if (!task) return call.fail(task.error().message);
        actors.request<task_protocol>(
            std::to_string(task->id.value), cancel_task{}, [call, id = task->id](const result<bool>& ran) {
              if (!ran) return call.fail(ran.error().message);
              call.succeed(fmt::format("Task {} {}.", id, *ran ? "is cancelled" : "had already ended"));
            });
      });
}

void run(const shell_host& host, const runtime& actors, const tool_call& call) {
  if (text_argument(call.arguments(), "action") == "kill") return kill(host, actors, call);
  host.pool.query(
      [folders = host.folders, row = call.row()](database& db) {
        const auto action = text_argument(row.arguments, "action");
        if (action == "list") return list_own(db, row.session);
        return action == "write" ? write_to(db, folders, row) : describe(db, folders, row);
      },
      call);
}

} // namespace

tool process_tool(const shell_host& host, const runtime& actors) {
  return {.spec = tool_spec{.name = "process",
                            .description =
                                "Manage this session's background tasks. poll gives the status and latest "
                                "output, log all kept output; write sends data to a command's input.",
                            .parameters = tool_schema(R"({"type":"object","required":["action"],"properties":{
                     "action":{"enum":["list","poll","log","write","kill"]},"sessionId":{"type":"string"},
                     "data":{"type":"string"},"eof":{"type":"boolean"}}})"),
                            .effect = effect_class::checkable,
                            .ordered = true},
          .run = [&](const tool_call& call) { run(host, actors, call); },
          .settle =
              [&](const tool_call& call) {
                if (text_argument(call.arguments(), "action") != "write") return run(host, actors, call);
                call.unknown("nothing shows whether the command got the input");
              }};
}

} // namespace holdfast
