// Every event that a session can meet. Main sessions, subagents and scheduled runs share these rules.
#pragma once

#include "actors/session/state.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

inline constexpr int max_resume_attempts = 3;
/// A model call is replay-safe, so a drain leaves one that has sent nothing for this long to the next boot.
inline constexpr duration drain_patience_with_silence = 20s;
inline constexpr duration max_subagent_interruption = 2h;
/// In one turn.
inline constexpr std::size_t max_live_scripts = 4;
/// Under one `exec` or `wait`.
inline constexpr int max_nested_calls = 10'000;
inline constexpr std::string_view resend_request = "Please resend your request.";

session_state restore_session(session_key key, stored_session stored);
activity activity_of(const session_state& state, gateway_phase phase);

// recovery.cpp
void decide(session_step& s, restored);
void decide(session_step& s, const owner_decided& owner);

// admission.cpp
result<admission> decide(session_step& s, const submit& message);

// turn.cpp
void decide(session_step& s, ticked);
void decide(session_step& s, const hook_finished& hook);

// model_calls.cpp
void decide(session_step& s, const model_text& more);
void decide(session_step& s, const model_finished& answer);
void decide(session_step& s, const model_failed& fault);

// tool_calls.cpp
void decide(session_step& s, const tool_prepared& prepared);
void decide(session_step& s, const tool_progress& progress);
void decide(session_step& s, const tool_finished& finished);
void decide(session_step& s, const tool_unknown& unknown);
void decide(session_step& s, const tool_released& released);

// code_mode.cpp
void decide(session_step& s, const script_called& called);
void decide(session_step& s, const script_stopped& stopped);

// approvals.cpp
result<done> decide(session_step& s, const resolve_approval& decision);

// inner_calls.cpp
void decide(session_step& s, const send_settled& send);

// restarts.cpp
result<restart_timing> decide(session_step& s, const restart_by_command& request);

// management.cpp
result<std::vector<run_id>> decide(session_step& s, const abort_runs& abort);
result<session_row> decide(session_step& s, const patch_session& patch);
result<session_row> decide(session_step& s, reset_session);
result<bool> decide(session_step& s, delete_session);
result<bool> decide(session_step& s, const import_session& imported);

} // namespace holdfast
