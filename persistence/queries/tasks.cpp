#include "persistence/queries/tasks.hpp"

namespace holdfast {

std::optional<task_row> find_task(database& db, task_id id) {
  return db.select_one<task_row>("WHERE id = ?", id);
}

std::vector<std::string> unfinished_tasks(database& db) {
  return db.query<std::string>("SELECT CAST(id AS TEXT) FROM tasks WHERE ended_at IS NULL OR releasing");
}

} // namespace holdfast
