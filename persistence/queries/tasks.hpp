#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/task.hpp"
#include "persistence/database.hpp"

namespace holdfast {

std::optional<task_row> find_task(database& db, task_id id);

/// The names of tasks that still run, or whose traces are yet to go.
std::vector<std::string> unfinished_tasks(database& db);

} // namespace holdfast
