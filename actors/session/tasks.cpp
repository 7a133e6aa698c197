// The work that a session leaves running beside its turns: subagents and background commands.
#include <algorithm>

#include "actors/session/moves.hpp"
#include "actors/task/address.hpp"
#include "actors/tools/arguments.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_title_bytes = 120;

struct spawn_arguments {
  std::string task;
  std::optional<std::string> label, agent_id, model;
  std::int64_t run_timeout_seconds{};
  std::string cleanup;
};
BOOST_DESCRIBE_STRUCT(spawn_arguments, (), (task, label, agent_id, model, run_timeout_seconds, cleanup))

task_row new_task(const session_step& s, const call_row& call, task_runtime runtime, std::string_view title) {
  return {.id = {call.id.value},
          .runtime = runtime,
          .session = s.state.key,
          .claim = s.state.turn->claim,
          .title = std::string{first_bytes(title, max_title_bytes)},
          .created_at = s.now,
          .run = call.run};
}

void order_task(session_step& s, start_task order, bool awaited) {
  if (awaited) {
    row_of(s).children.push_back(order.task.id);
    save_session(s);
  }
  auto receiver = address_of(order.task.id);
  s.hand_off(std::move(receiver), std::move(order));
}

result<std::string> spawn(session_step& s, const call_row& call, const spawn_arguments& wanted) {
  const auto agent = agent_of(s.state.key);
  const auto& row = row_of(s);
  // Some models fill every optional argument, with nothing.
  const auto given = [](const std::optional<std::string>& text) { return text && !text->empty(); };
  // Another agent has other tools and another workspace.
  if (given(wanted.agent_id) && *wanted.agent_id != agent.value)
    return failure(error_code::invalid,
                   fmt::format("A subagent runs as its parent's agent, which is \"{}\".", agent));
  if (row.depth >= s.config.max_spawn_depth)
    return failure(error_code::invalid,
                   fmt::format("Subagents nest at most {} deep.", s.config.max_spawn_depth));
  if (row.children.size() >= s.config.max_children)
    return failure(error_code::unavailable,
                   fmt::format("A session has at most {} subagents at a time. Wait for one to report.",
                               s.config.max_children));
  start_task order{
      .task = new_task(s, call, task_runtime::subagent, given(wanted.label) ? *wanted.label : wanted.task),
      .prompt = wanted.task,
      .options = {.model = given(wanted.model) ? wanted.model : options_of(s.state, *s.state.turn).model},
      .depth = row.depth + 1};
  order.task.child = session_key{fmt::format("agent:{}:subagent:{}", agent, call.id)};
  order.task.run = {fmt::format("subagent:{}", call.id)};
  order.task.delete_child = wanted.cleanup == "delete";
  if (wanted.run_timeout_seconds > 0) order.options.timeout = 1s * wanted.run_timeout_seconds;
  auto answer = json::serialize(json::object{
      {"status", "accepted"}, {"childSessionKey", order.task.child->value}, {"runId", order.task.run.value}});
  order_task(s, std::move(order), true);
  return answer;
}

void forget_command(session_state& state, task_id id) {
  std::erase_if(state.commands, [&](const background_command& known) { return known.id == id; });
}

void cancel(session_step& s, task_id id) {
  forget_command(s.state, id);
  s.hand_off(address_of(id), cancel_task{});
}

} // namespace

result<std::string> spawn_subagent(session_step& s, const call_row& call) {
  return from_json<spawn_arguments>(call.arguments).and_then([&](const auto& wanted) {
    return spawn(s, call, wanted);
  });
}

void adopt_command(session_step& s, const call_row& call) {
  const auto command = text_argument(call.arguments, "command");
  auto task = new_task(s, call, task_runtime::cli, command.empty() ? call.name : command);
  task.asked_for_restart = s.state.turn->restart_note.has_value();
  s.state.commands.push_back({task.id, task.run, task.claim.owner});
  // A subagent's commands are part of its task, so they end with it and it reports after them.
  order_task(s, {.task = std::move(task)}, is_subagent(s.state));
}

bool is_own_task(const session_state& state, task_id id) {
  if (!state.row) return false;
  // Serials rise, so an older task belongs to a deleted session that had this key.
  return id.value > (state.archives.empty() ? state.row->transcript : state.archives.front()).value;
}

bool forget_task(session_state& state, task_id id) {
  forget_command(state, id);
  return std::erase(state.row->children, id) > 0;
}

void cancel_children(session_step& s) {
  if (!s.state.row || s.state.row->children.empty()) return;
  for (const auto child : std::exchange(s.state.row->children, {})) cancel(s, child);
  save_session(s);
}

void cancel_commands(session_step& s, const std::optional<run_id>& begun_by) {
  for (const auto& command : std::vector{s.state.commands})
    if (!begun_by || command.run == *begun_by) cancel(s, command.id);
}

void tell_without_waking(session_step& s, std::size_t index) {
  auto news = dequeue(s, index);
  append_input(s, news.row, *news.blocks);
  close_turn(s, news.row, {.outcome = turn_outcome::aborted});
}

address task_of_subagent(const session_key& key) {
  // Its key ends with the id of its task.
  return {actor_kind::task, key.value.substr(key.value.rfind(':') + 1)};
}

void report_abort_of_waiting_subagent(session_step& s) {
  if (!s.state.row || !s.state.row->parent || s.state.row->children.empty()) return;
  s.hand_off(task_of_subagent(s.state.key),
             turn_ended{.session = s.state.key, .outcome = turn_outcome::aborted});
}

} // namespace holdfast
