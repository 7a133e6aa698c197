// What watchers are told, each after its commit. Events are not stored: a watcher that was away asks.
#pragma once

#include <string>
#include <variant>

#include "messages/session.hpp"
#include "messages/task.hpp"

namespace holdfast {

struct run_ref {
  session_key session;
  run_id run;
};

/// A turn began, or was resumed.
struct run_started {
  run_ref of;
  std::optional<chat_route> route;
  bool resumed{};
};

struct run_text {
  run_ref of;
  std::string text;
  /// `text` replaces what was streamed: a retry, or the next step of a tool turn.
  bool replace{};
};

struct run_ended {
  run_ref of;
  turn_outcome outcome{};
  /// The answer, the notice, or what was streamed before an abort.
  std::string text;
  std::optional<token_usage> usage;
  /// For `merged`: the run that answers.
  std::optional<run_id> merged_into;
  wall_time accepted_at;
  wall_time ended_at;
};

BOOST_DEFINE_ENUM_CLASS(tool_phase, start, update, result)

struct tool_event {
  run_ref of;
  tool_phase phase{};
  std::string block_id;
  std::string name;
  /// At `start` only.
  json::value arguments;
  std::string text;
  bool is_error{};
};

struct approval_requested {
  call_row call;
};

struct approval_resolved {
  call_id call;
  session_key session;
  approval_decision decision{};
  /// "expiry" or "abort" if nobody decided.
  std::string resolved_by;
};

BOOST_DEFINE_ENUM_CLASS(session_change, patched, reset, deleted)

struct session_changed {
  session_key session;
  session_change reason{};
};

struct task_changed {
  task_row task;
};

/// The state of a scheduler or an outbox changed.
struct work_changed {
  address actor;
};

using gateway_event = std::variant<run_started, run_text, run_ended, tool_event, approval_requested,
                                   approval_resolved, session_changed, task_changed, work_changed>;

} // namespace holdfast
