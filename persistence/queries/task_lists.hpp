// Tasks, as everyone but their own actors sees them. A task counts from the commit that hands it off,
// which is a moment before it has a row.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/task.hpp"
#include "persistence/database.hpp"

namespace holdfast {

std::optional<task_row> known_task(database& db, task_id id);

struct task_filter {
  /// Whatever is left empty lets every task pass.
  session_key session;
  agent_id agent;
  std::vector<task_status> statuses;
  task_id before;
  std::size_t limit = 100;
};

/// Newest first.
std::vector<task_row> list_tasks(database& db, const task_filter& filter);

/// Whether a call or a task may still need what this call left behind.
bool traces_needed(database& db, call_id call);

/// The claim of the turn that began this command, while it runs in the foreground or the background.
std::optional<delivery_claim> claim_of_command(database& db, call_id call);

} // namespace holdfast
