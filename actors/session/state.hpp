#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "actors/engine/step.hpp"

namespace holdfast {

struct queued_turn {
  turn_row row;
  std::shared_ptr<const std::vector<block>> blocks;
  /// A restart sentinel that this boot made.
  bool awaits_boot{};
};

/// A tool call of the begun turn that has no result yet.
struct open_call {
  call_row row;
  /// This life of the actor has asked the tool host, and waits for its report.
  bool in_flight{};
  std::optional<steady_time> approval_deadline;
  /// For a nested call: the script's number for it.
  std::int64_t ticket{};
};

/// Whether the call may have taken effect.
inline bool has_begun(const call_row& call) {
  return call.stage == call_stage::started || call.stage == call_stage::delegated;
}

/// Whether a script made the call.
inline bool is_nested(const open_call& call) {
  return call.row.parent.has_value();
}

struct background_command {
  task_id id;
  /// The run that began it, and whether that was the owner's.
  run_id run;
  bool owner{};
};

/// What the begun turn knows only while it has an owner. A crash loses it, and recovery needs none of it.
struct live_run {
  struct model_call {
    call_id id;
    /// Until the provider has sent something: when a drain stops waiting for it.
    std::optional<steady_time> silent_at;
    /// For a summary: how many entries of the context it replaces.
    std::optional<std::size_t> summarizes;
  };

  struct running_script {
    script_id id;
    call_id control;
    int calls{};
    /// Held until the script's nested calls have finished.
    std::optional<script_stopped> stopped;
  };

  std::optional<model_call> model;
  std::optional<running_script> script;
  /// When to look again whether the tools are known.
  std::optional<steady_time> tools_recheck;
  std::string streamed;
  /// How much of `streamed` watchers have been shown.
  std::size_t shown{};
  std::optional<steady_time> deadline;
  bool waits_for_plugin{};
  /// This run is an attempt to resume, and was charged as one.
  bool charged{};
  bool owes_restart_note{};

  /// The size of the last request, and the smaller window that its overflow taught, in tokens.
  std::int64_t request_tokens{};
  std::optional<std::int64_t> learned_window;
  int overflows{};
  bool summary_failed{};
};

struct session_state {
  session_key key;
  std::optional<session_row> row;
  /// What the model is shown.
  std::vector<shared_entry> context;
  std::int64_t next_position = 1;
  shared_entry last_reply;

  /// The turn that has begun: running or interrupted.
  std::optional<turn_row> turn;
  live_run live;
  std::vector<open_call> calls;
  /// Approved calls whose script a restart ended. Each lets the turn make that call once without asking.
  std::vector<call_row> kept_approvals;
  std::vector<call_row> releasing;
  std::vector<queued_turn> queue;
  std::vector<background_command> commands;

  std::vector<grant_row> grants;
  /// Oldest first.
  std::vector<transcript_id> archives;
  /// When the boot that owned the begun turn was last alive.
  std::optional<wall_time> owner_seen_at;

  bool has_call(call_stage stage) const {
    return std::ranges::any_of(calls, [&](const open_call& call) { return call.row.stage == stage; });
  }
  bool is_running() const { return turn && turn->stage == turn_stage::running; }
  bool is_interrupted() const { return turn && turn->stage == turn_stage::interrupted; }
};

inline bool is_subagent(const session_state& state) {
  return kind_of(state.key) == session_kind::subagent;
}

/// The actor fills in each request's `report`.
using session_effect =
    std::variant<call_model, cancel_model, tool_request, call_reply_hook, ask_session_owner, stop_order,
                 run_script, resume_script, answer_script, end_script>;
using session_step = step<session_state, session_effect>;

/// The lines of a turn's story in the journal.
BOOST_DEFINE_ENUM_CLASS(turn_event, accepted, queued, began, hook_called, hook_finished, model_called,
                        compacted, tool_intended, approval_asked, approval_resolved, tool_started,
                        tool_finished, restart_requested, ended)

} // namespace holdfast
