// A backgrounded command or a subagent, from its start until its session has been told how it ended.
#pragma once

#include "actors/engine/step.hpp"

namespace holdfast {

inline constexpr duration task_check_interval = 1min;
inline constexpr duration lost_task_grace = 5min;

struct task_state {
  std::optional<task_row> row;
  /// When to look at the command again.
  std::optional<steady_time> check_at;
  /// When it counts as lost, unless its owner turns up.
  std::optional<steady_time> lost_at;
};

/// The actor fills in `report`.
using task_step = step<task_state, tool_request>;

void decide(task_step& s, restored);
void decide(task_step& s, ticked);
void decide(task_step& s, const start_task& start);
result<bool> decide(task_step& s, cancel_task);
void decide(task_step& s, const turn_ended& child);
void decide(task_step& s, const tool_finished& command);
void decide(task_step& s, const tool_unknown& command);
void decide(task_step& s, const tool_released&);
inline void decide(task_step&, const tool_prepared&) {}
inline void decide(task_step&, const tool_progress&) {}

activity activity_of(const task_state& state, gateway_phase phase);

} // namespace holdfast
