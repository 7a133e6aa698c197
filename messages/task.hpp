// Work that outlives the turn that began it: a backgrounded command or a subagent.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "messages/tool.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(task_runtime, cli, subagent)
BOOST_DEFINE_ENUM_CLASS(task_status, running, succeeded, failed, timed_out, cancelled, lost)

/// The task registry's row, and for a subagent the subagent registry's too.
struct task_row {
  static constexpr table_layout table{.name = "tasks", .fixed = 6};
  task_id id;
  task_runtime runtime{};
  /// The session that is told when it ends, and the claim of the turn that began it.
  session_key session;
  delivery_claim claim;
  std::string title;
  wall_time created_at;

  std::optional<session_key> child;
  run_id run;
  /// Delete the child's session once it has reported.
  bool delete_child{};
  /// It asked for the restart, so the drain does not wait for it.
  bool asked_for_restart{};
  task_status status{};
  bool cancel_requested{};
  /// Since when no process has owned it.
  std::optional<wall_time> missing_since;
  std::optional<wall_time> ended_at;
  /// A command's traces are yet to go.
  bool releasing{};
  /// Once ended: the command's output or the child's answer.
  std::string output;
};
BOOST_DESCRIBE_STRUCT(task_row, (),
                      (id, runtime, session, claim, title, created_at, child, run, delete_child,
                       asked_for_restart, status, cancel_requested, missing_since, ended_at, releasing,
                       output))

struct start_task {
  static constexpr std::string_view tag = "start";
  task_row task;
  /// For a subagent: what it is to do, how, and how many parents it has.
  std::string prompt;
  turn_options options;
  int depth{};
};
BOOST_DESCRIBE_STRUCT(start_task, (), (task, prompt, options, depth))

/// Answers whether the task was still running.
struct cancel_task {
  static constexpr std::string_view tag = "cancel";
  using response = bool;
};
BOOST_DESCRIBE_STRUCT(cancel_task, (), ())

/// A task's name is its id in decimal.
struct task_protocol {
  static constexpr actor_kind kind = actor_kind::task;
  using mail = std::variant<ask<cancel_task>, tool_report>;
  using handoff = std::variant<start_task, cancel_task, turn_ended>;
};

} // namespace holdfast
