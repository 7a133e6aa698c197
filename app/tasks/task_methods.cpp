// `tasks.*`, and the `task` event.
#include "app/gateway/context.hpp"
#include "app/tasks/lost_task.hpp"
#include "app/tools/shell/exec_tool.hpp"
#include "messages/text.hpp"
#include "persistence/queries/task_lists.hpp"

namespace holdfast {

namespace {

constexpr std::int64_t max_page = 500;

struct list_params {
  /// One name, or a list of them.
  json::value status;
  holdfast::agent_id agent_id;
  std::string session_key;
  std::int64_t limit = 100;
  task_id cursor;
};
BOOST_DESCRIBE_STRUCT(list_params, (), (status, agent_id, session_key, limit, cursor))

struct task_params {
  std::string task_id;
};
BOOST_DESCRIBE_STRUCT(task_params, (), (task_id))

/// The protocol has no `lost`.
std::string_view wire_status(task_status status) {
  if (status == task_status::succeeded) return "completed";
  return name_of(status == task_status::lost ? task_status::failed : status);
}

json::object task_shape(const task_row& task) {
  json::object shown{{"id", to_json(task.id)},
                     {"taskId", to_json(task.id)},
                     {"runtime", name_of(task.runtime)},
                     {"status", wire_status(task.status)},
                     {"title", task.title},
                     {"agentId", agent_of(task.session).value},
                     {"sessionKey", task.session.value},
                     {"createdAt", to_json(task.created_at)},
                     {"updatedAt", to_json(task.ended_at.value_or(task.created_at))},
                     {"deliveryStatus", task.ended_at ? "session_queued" : "pending"}};
  if (task.child) shown.emplace("childSessionKey", task.child->value);
  if (task.run) shown.emplace("runId", task.run.value);
  if (task.ended_at) shown.emplace("endedAt", to_json(*task.ended_at));
  if (task.status == task_status::lost) shown.emplace("error", lost_task_error);
  if (task.status == task_status::failed) shown.emplace("error", last_bytes(task.output, 200));
  return shown;
}

result<std::vector<task_status>> statuses_named(const json::value& given) {
  std::vector<task_status> statuses;
  if (given.is_null()) return statuses;
  for (const auto& name : given.is_array() ? given.get_array() : json::array(1, given)) {
    const auto before = statuses.size();
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<task_status>>([&](auto status) {
      if (name == status.name || name == json::value(wire_status(status.value)))
        statuses.push_back(status.value);
    });
    if (statuses.size() == before && name != "queued")
      return failure(error_code::invalid,
                     "status must be one of running, completed, failed, timed_out, cancelled, lost");
  }
  return statuses;
}

void answer_task_list(gateway_context& gateway, const list_params& params, const method_call& call) {
  const auto statuses = statuses_named(params.status);
  if (!statuses) return call.refuse(statuses.error());
  // No task is ever queued.
  if (statuses->empty() && !params.status.is_null())
    return call.answer(json::object{{"tasks", json::array{}}});
  if (params.limit < 1 || params.limit > max_page)
    return call.refuse({error_code::invalid, fmt::format("limit must be from 1 to {}", max_page)});
  const auto page = static_cast<std::size_t>(params.limit);
  task_filter filter{
      .agent = params.agent_id, .statuses = *statuses, .before = params.cursor, .limit = page + 1};
  if (!params.session_key.empty()) {
    const auto key = parse_session_key(
        params.session_key, params.agent_id ? params.agent_id : gateway.rules.get()->default_agent);
    if (!key) return call.refuse(key.error());
    filter.session = *key;
  }
  gateway.pool.query(
      [filter, page](database& db) -> json::value {
        const auto tasks = list_tasks(db, filter);
        json::array shown;
        for (std::size_t index = 0; index < std::min(page, tasks.size()); ++index)
          shown.push_back(task_shape(tasks[index]));
        json::object answer{{"tasks", std::move(shown)}};
        if (tasks.size() > page) answer.emplace("nextCursor", to_json(tasks[page - 1].id));
        return answer;
      },
      call);
}

std::optional<task_row> task_named(database& db, const std::string& name) {
  const auto id = from_json<task_id>(json::value(name));
  return id ? known_task(db, *id) : std::nullopt;
}

void get(gateway_context& gateway, const task_params& params, const method_call& call) {
  gateway.pool.query(
      [name = params.task_id,
       folders = gateway.get<shell_host>().folders](database& db) -> result<json::value> {
        const auto task = task_named(db, name);
        if (!task)
          return failure(error_code::not_found, fmt::format("there is no task {}", first_bytes(name, 100)));
        auto shown = task_shape(*task);
        if (task->ended_at)
          shown.emplace("terminalSummary", task->output);
        else
          shown.emplace("progressSummary", readable_output(folders.output_so_far({task->id.value})));
        return json::object{{"task", std::move(shown)}};
      },
      call);
}

void cancel(gateway_context& gateway, const task_params& params, const method_call& call) {
  const auto verdict = [](bool found, bool cancelled) {
    json::object answer{{"found", found}, {"cancelled", cancelled}};
    if (!cancelled) answer.emplace("reason", found ? "the task has already ended" : "there is no such task");
    return answer;
  };
  gateway.pool.query(
      [name = params.task_id](database& db) { return task_named(db, name); },
      [&gateway, call, verdict](const result<std::optional<task_row>>& task) {
        if (!task) return call.refuse(task.error());
        if (!*task) return call.answer(verdict(false, false));
        gateway.actors.request<task_protocol>(
            std::to_string((*task)->id.value), cancel_task{},
            call.answer_with([verdict](bool ran) -> json::value { return verdict(true, ran); }));
      });
}

} // namespace

void install_task_methods(gateway_context& gateway) {
  gateway.methods.add<list_params>("tasks.list", scope::read,
                                   std::bind_front(answer_task_list, std::ref(gateway)));
  gateway.methods.add<task_params>("tasks.get", scope::read, std::bind_front(get, std::ref(gateway)));
  gateway.methods.add<task_params>("tasks.cancel", scope::write, std::bind_front(cancel, std::ref(gateway)));

  gateway.events.emplace_back("task");
  gateway.on_event.add([&](const gateway_event& event) {
    if (const auto* changed = std::get_if<task_changed>(&event))
      gateway.broadcast("task", json::object{{"action", "upserted"}, {"task", task_shape(changed->task)}});
  });
}

} // namespace holdfast
