// What becomes of a turn that has lost its owner, to a crash, a forced stop or the death of one actor.
#include <algorithm>

#include "actors/session/moves.hpp"

namespace holdfast {

namespace {

void note_decision(session_step& s, recovery_action action, std::string reason) {
  const auto& turn = *s.state.turn;
  s.note_recovery(turn.id,
                  {is_subagent(s.state) ? subagent_recovery_log : main_recovery_log, action, turn.session,
                   turn.run, age(turn.interrupted_at.value_or(s.now), s.now), std::move(reason)});
}

void mark(session_step& s, wall_time last_alive, std::string reason) {
  auto& turn = *s.state.turn;
  turn.stage = turn_stage::interrupted;
  turn.owner = s.lease;
  if (!turn.interrupted_at) turn.interrupted_at = last_alive;
  // Not `save_turn`: `updated_at` goes on saying when the turn last did something.
  s.write(put(turn));
  note_decision(s, recovery_action::marked, std::move(reason));
}

std::string what_may_have_happened(const session_step& s) {
  std::set<std::string> tools;
  for (const auto& call : s.state.calls)
    if (call.row.effect != effect_class::replay_safe && has_begun(call.row)) tools.insert(call.row.name);
  for (const auto& script : s.state.turn->scripts) tools.insert(script.effects.begin(), script.effects.end());
  for (const auto& item : s.state.context) {
    if (item->turn != s.state.turn->id || item->role != speaker::tool) continue;
    const auto& name = std::get<tool_result_block>(item->blocks.front()).name;
    // What a script did under `wait` goes by the name of its `exec`.
    if (const auto* tool = find_tool(s, name);
        tool ? tool->effect != effect_class::replay_safe : name != "wait")
      tools.insert(name);
  }
  if (s.state.turn->hook) tools.insert("a plugin's hook");
  if (s.state.row->summary && s.state.turn->steps > 0) tools.insert("earlier steps of this turn");
  if (tools.empty()) return "Nothing had been changed yet.";
  return fmt::format("These may already have had an effect, so check before repeating them: {}.",
                     fmt::join(tools, ", "));
}

/// Asking a session's owner runs a plugin's code, which may be what brings the gateway down. So it costs an
/// attempt until the answer comes.
void set_owner_charge(session_step& s, bool charged) {
  if (std::exchange(s.state.live.charged, charged) == charged) return;
  s.state.turn->attempts += charged ? 1 : -1;
  s.write(put(*s.state.turn));
}

void give_up(session_step& s, recovery_action action, const std::string& reason,
             std::string_view closing = resend_request) {
  note_decision(s, action, reason);
  fail_turn(s, turn_outcome::failed_closed,
            fmt::format("This request was interrupted and was not continued, because {}. {} {}", reason,
                        what_may_have_happened(s), closing));
}

/// Why it is not safe to continue from the transcript's tail, if it is not.
std::optional<std::string> hazard(const session_step& s) {
  const auto& turn = *s.state.turn;
  if (turn.hook == hook_phase::calling) return "a plugin's hook was cut off in the middle";
  // A checkpoint cannot show that the same hook, with the same config, was loaded again.
  if (s.config.reply_hook && (turn.hook || turn.claim.source == turn_source::unknown))
    return "a plugin's hook is active, and cannot be asked about it a second time";
  if (turn.claim.mode == reply_mode::message_tool && !has_channel_authority(turn.claim, s.config))
    return "the right to reply in its chat could not be restored";
  for (const auto& call : s.state.calls)
    if (call.row.stage == call_stage::started && call.row.effect == effect_class::opaque)
      return fmt::format("the outcome of a call to {} is unknown", call.row.name);
  return script_hazard(s);
}

void judge(session_step& s) {
  const auto& turn = *s.state.turn;
  const auto kind = kind_of(s.state.key);
  if (turn.reply) return complete_delivered(s);
  if (kind == session_kind::acp)
    return fail_closed(s, "its ACP client resumes this session, not the gateway");
  if (kind == session_kind::cron && turn.kind == turn_kind::message)
    return give_up(s, recovery_action::failed_closed, "a scheduled run is not resumed after a restart",
                   "The job runs again at its next time.");
  if (is_subagent(s.state) && age(*turn.interrupted_at, s.now) > max_subagent_interruption)
    return give_up(s, recovery_action::finalized, "that was more than two hours ago");
  if (const auto reason = hazard(s)) return fail_closed(s, *reason);
  if (expire_approvals(s)) return;
  if (turn.attempts >= max_resume_attempts) {
    row_of(s).wedged = is_subagent(s.state);
    return give_up(s, is_subagent(s.state) ? recovery_action::wedged : recovery_action::failed_closed,
                   fmt::format("{} attempts to resume it were interrupted too", max_resume_attempts));
  }
  rebuild_without_scripts(s);
  if (!turn.claim.plugin) return;
  note_decision(s, recovery_action::handed_over,
                fmt::format("the plugin {} owns this session", *turn.claim.plugin));
  s.state.live.waits_for_plugin = true;
  set_owner_charge(s, true);
  s.act(ask_session_owner{turn});
}

} // namespace

void decide(session_step& s, restored) {
  auto& state = s.state;
  for (const auto& call : state.releasing) release_traces(s, call);
  fail_restored_turns(s);
  for (auto& waiting : state.queue) {
    waiting.awaits_boot =
        waiting.row.kind == turn_kind::continuation && boot_of(waiting.row.id) == boot_of(s.lease);
    if (waiting.awaits_boot) request_restart(s, waiting);
  }
  for (auto& call : state.calls)
    if (call.row.stage == call_stage::awaiting_approval)
      call.approval_deadline =
          s.steady_now + std::min(age(s.now, *call.row.approval_expires_at),
                                  *call.row.approval_expires_at - *call.row.approval_asked_at);
  if (state.is_running())
    mark(s, std::max(state.turn->updated_at, state.owner_seen_at.value_or(wall_time{})),
         boot_of(state.turn->owner) == boot_of(s.lease) ? "its actor died"
                                                        : "the gateway stopped without a shutdown");
  if (state.turn && s.phase < gateway_phase::halting) judge(s);
  advance(s);
}

void decide(session_step& s, const owner_decided& owner) {
  if (!s.state.is_interrupted() || s.state.turn->id != owner.turn ||
      !std::exchange(s.state.live.waits_for_plugin, false))
    return;
  switch (owner.choice) {
    case owner_choice::resume:
      set_owner_charge(s, false);
      break;
    case owner_choice::fail_closed:
      fail_closed(s, "the plugin that owns this session did not resume it");
      break;
    case owner_choice::silence:
      note_decision(s, recovery_action::completed, "the plugin that owns this session ended it");
      cut_off(s, "The turn was ended.");
      end_turn(s, {.outcome = turn_outcome::silent});
      break;
  }
  advance(s);
}

bool wants_to_resume(const session_state& state) {
  // A turn that can only wait has no need of a slot, and spends no attempt. A send settles first, since its
  // receipt may complete the turn.
  const bool has_work = std::ranges::any_of(state.calls, [](const open_call& call) {
    // A nested call has lost its script, which runs again only when all its approvals are decided.
    return !is_nested(call) &&
           (call.row.stage == call_stage::started || call.row.stage == call_stage::approved);
  });
  const bool only_waits =
      state.has_call(call_stage::delegated) || (state.has_call(call_stage::awaiting_approval) && !has_work);
  return !state.live.waits_for_plugin && !only_waits;
}

void resume(session_step& s) {
  auto& turn = *s.state.turn;
  if (!turn.dispatch) turn.dispatch = s.new_id<call_id>();
  ++turn.attempts;
  note_decision(
      s, recovery_action::resumed,
      fmt::format("attempt {} of {}, dispatch {}", turn.attempts, max_resume_attempts, *turn.dispatch));
  keep_approvals_of_lost_scripts(s);
  start_running(s, true);
}

void mark_for_shutdown(session_step& s) {
  if (s.state.is_interrupted() && std::exchange(s.state.live.waits_for_plugin, false))
    set_owner_charge(s, false);
  if (!s.state.is_running()) return;
  if (s.state.live.charged) --s.state.turn->attempts;
  mark(s, s.now, "the gateway is shutting down");
  // Commands are left to run: the next boot finds them.
  if (std::exchange(s.state.live, {}).model) s.act(cancel_model{s.state.key});
}

void fail_closed(session_step& s, const std::string& reason) {
  give_up(s, recovery_action::failed_closed, reason);
}

void complete_delivered(session_step& s) {
  note_decision(s, recovery_action::completed, "its reply had been delivered");
  cut_off(s, "The turn's reply had been delivered before a restart.");
  const auto& last = s.state.last_reply;
  end_turn(s, {turn_outcome::answered, last && last->position == s.state.turn->reply ? last : nullptr});
}

std::string restart_note(const session_state& state) {
  std::string note =
      "The previous turn was cut off by a gateway restart. Continue it from the transcript. Tool results "
      "above are "
      "real: do not repeat a call that has one. Text that was being streamed was lost, so give the whole "
      "answer.";
  if (state.turn->restart_safe)
    note += " A restart-safe script was cut off too, so the rest of this turn has only read-only tools.";
  if (const auto reply = undelivered_reply(state))
    note +=
        "\n\nThis reply was written but not delivered. Send it with the message tool as it is:\n\n" + *reply;
  return note;
}

} // namespace holdfast
