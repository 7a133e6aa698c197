#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/mail.hpp"
#include "messages/turn.hpp"

namespace holdfast {

/// How an effect is settled after a crash between its start and its result.
BOOST_DEFINE_ENUM_CLASS(effect_class,
                        opaque,      // fail closed
                        replay_safe, // do it again; it changes nothing
                        keyed,       // do it again under the same key, the call's id
                        checkable    // look, then continue
)

struct tool_spec {
  /// What the model calls it.
  std::string name;
  std::string description;
  /// A JSON Schema.
  json::object parameters;
  effect_class effect{};
  /// What the tool host calls it, if not `name`.
  std::string handler;
  /// Wants a `prepare` before it starts.
  bool prepares{};
  /// Runs after the step's earlier calls and before its later ones.
  bool ordered{};
  /// Leaves something behind that a `release` must remove.
  bool leaves_traces{};
  bool owner_only{};
};

/// Lists are replaced, never changed, so what is derived from one can be cached by its address.
using tool_list = std::shared_ptr<const std::vector<tool_spec>>;

BOOST_DEFINE_ENUM_CLASS(call_stage,
                        intended,          // provably not begun
                        awaiting_approval, //
                        approved,          // provably not begun
                        started,           // the tool host may have begun it
                        delegated,         // another journaled actor has it, and will hand back the outcome
                        releasing          // it has its result; its traces are yet to go
)

/// A tool call that has no result yet, or has left traces.
struct call_row {
  static constexpr table_layout table{.name = "calls", .fixed = 10};
  call_id id;
  session_key session;
  turn_id turn;
  run_id run;
  /// The `tool_call_block`'s id and name.
  std::string block_id;
  std::string name;
  std::string handler;
  effect_class effect{};
  json::value arguments;
  /// For a call that a script made: the `exec` or `wait` under which the script runs.
  std::optional<call_id> parent;

  call_stage stage{};
  bool leaves_traces{};
  /// What `prepare` found.
  std::string evidence;
  std::optional<wall_time> approval_asked_at;
  std::optional<wall_time> approval_expires_at;
};
BOOST_DESCRIBE_STRUCT(call_row, (),
                      (id, session, turn, run, block_id, name, handler, effect, arguments, parent, stage,
                       leaves_traces, evidence, approval_asked_at, approval_expires_at))

/// An `allow-always`: this agent may make exactly this call without asking.
struct grant_row {
  static constexpr table_layout table{.name = "grants", .key = 2};
  agent_id agent;
  std::string call;
  wall_time granted_at;
};
BOOST_DESCRIBE_STRUCT(grant_row, (), (agent, call, granted_at))

// -- What the tool host reports ----------------------------------------------------------------------------

struct tool_prepared {
  call_id call;
  std::string evidence;
};

/// Live output, for watchers only.
struct tool_progress {
  call_id call;
  std::string text;
};

struct tool_finished {
  call_id call;
  /// Valid UTF-8.
  std::string text;
  bool is_error{};
  /// The command goes on as a task, whose id has the call's number. `text` says so to the model.
  bool backgrounded{};
  /// For a command: it was ended for running too long.
  bool timed_out{};
  /// The gateway must restart. The turn ends here, and continues after the boot with this note.
  std::optional<std::string> restart_note;
  /// Images for the model, already in the attachment store.
  std::vector<attachment_block> attachments;
};

/// Nothing shows whether the call took effect.
struct tool_unknown {
  call_id call;
  std::string reason;
};

struct tool_released {
  call_id call;
};

using tool_report = std::variant<tool_prepared, tool_progress, tool_finished, tool_unknown, tool_released>;

// -- What the tool host is asked ----------------------------------------------------------------------------

enum class tool_operation {
  /// Changes nothing. Reports `tool_prepared`, or `tool_finished` to refuse the call.
  prepare,
  /// Reports `tool_finished`, or `tool_unknown`.
  run,
  /// For a checkable call that may have begun: runs it only if it provably has not. Reports as `run`.
  settle,
  /// For a backgrounded command: reports `tool_finished` when it ends, or `tool_unknown`. Never starts it.
  watch,
  /// Ends the work early, with its process tree. Whoever waits for it still gets a report.
  stop,
  /// Ends the work if need be, removes its traces and reports `tool_released`.
  release,
};

/// Every operation is safe to repeat while it is under way: the newer `report` replaces the older.
struct tool_request {
  tool_operation operation{};
  /// For `watch`, `stop` and `release`, only `id`, `session` and `handler` are sure to be set.
  call_row call;
  delivery_claim claim;
  /// False once agents have used up their budget of restarts.
  bool may_restart{};
  sink<tool_report> report;
};

} // namespace holdfast
