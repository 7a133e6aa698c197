#include "persistence/queries/task_lists.hpp"

#include <limits>

#include "persistence/queries/tasks.hpp"

namespace holdfast {

namespace {

std::vector<task_row> starting_tasks(database& db) {
  std::vector<task_row> tasks;
  for (const auto& handoff : db.select<handoff_row>("WHERE kind = ?", actor_kind::task))
    if (auto start = from_json<std::variant<start_task>>(handoff.payload))
      tasks.push_back(std::move(std::get<start_task>(*start).task));
  return tasks;
}

} // namespace

std::optional<task_row> known_task(database& db, task_id id) {
  if (auto stored = find_task(db, id)) return stored;
  for (auto& task : starting_tasks(db))
    if (task.id == id) return std::move(task);
  return std::nullopt;
}

std::vector<task_row> list_tasks(database& db, const task_filter& filter) {
  const auto before = filter.before ? filter.before : task_id{std::numeric_limits<std::int64_t>::max()};
  const auto prefix = filter.agent ? fmt::format("agent:{}:", filter.agent) : std::string{};
  const std::string of_session = filter.session ? "WHERE session = ?1" : "WHERE ?1 = ''";
  auto tasks = db.select<task_row>(
      of_session +
          " AND id < ?2 AND substr(session, 1, length(?3)) = ?3"
          " AND (?4 = '[]' OR status IN (SELECT value FROM json_each(?4))) ORDER BY id DESC LIMIT ?5",
      filter.session, before, prefix, filter.statuses, filter.limit);

  if (filter.statuses.empty() || std::ranges::count(filter.statuses, task_status::running) > 0)
    for (auto& task : starting_tasks(db))
      if (task.id < before && task.session.value.starts_with(prefix) &&
          (!filter.session || task.session == filter.session))
        tasks.push_back(std::move(task));
  std::ranges::sort(tasks, std::greater{}, &task_row::id);
  tasks.resize(std::min(tasks.size(), filter.limit));
  return tasks;
}

bool traces_needed(database& db, call_id call) {
  if (!db.query<call_id>("SELECT id FROM calls WHERE id = ?", call).empty()) return true;
  const auto task = known_task(db, task_id{call.value});
  return task && (!task->ended_at || task->releasing);
}

std::optional<delivery_claim> claim_of_command(database& db, call_id call) {
  if (const auto turn = db.select_one<turn_row>(
          "WHERE id = (SELECT turn FROM calls WHERE id = ? AND stage = ?)", call, call_stage::started))
    return turn->claim;
  const auto task = known_task(db, task_id{call.value});
  return task && !task->ended_at ? std::optional{task->claim} : std::nullopt;
}

} // namespace holdfast
