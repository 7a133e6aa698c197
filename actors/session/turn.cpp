// The course of a turn: out of the queue, past the hook, and round the loop of model and tools.
#include "actors/session/moves.hpp"

namespace holdfast {

namespace {

/// One answer can serve both only if it goes to the same place, for the same person, on the same terms.
bool may_join(const turn_row& waiting, const turn_row& begun) {
  const auto terms = [](const turn_row& turn) {
    return std::tie(turn.kind, turn.claim.route, turn.claim.requester, turn.claim.owner, turn.claim.mode,
                    turn.options.model, turn.options.thinking, turn.options.extra_system_prompt);
  };
  return waiting.kind == turn_kind::message && !waiting.claim.report_to && terms(waiting) == terms(begun);
}

void merge_waiting(session_step& s, queue_mode mode) {
  // A merged message would get past the hook unseen.
  if (s.config.reply_hook) return;
  auto& queue = s.state.queue;
  while (!queue.empty() && queue_mode_of(s, queue.front().row) == mode &&
         may_join(queue.front().row, *s.state.turn)) {
    auto joining = dequeue(s, 0);
    append_input(s, joining.row, *joining.blocks);
    joining.row.merged_into = s.state.turn->id;
    close_turn(s, joining.row, {.outcome = turn_outcome::merged, .merged_into = s.state.turn->run});
  }
}

void begin_next(session_step& s) {
  auto& queue = s.state.queue;
  while (!s.state.turn && !queue.empty() && !queue.front().awaits_boot) {
    const bool needs_permit = queue.front().row.kind != turn_kind::note;
    if (needs_permit && !s.permit) return;
    auto next = dequeue(s, 0);
    if (needs_permit) return begin_turn(s, std::move(next.row), *next.blocks);
    append_input(s, next.row, *next.blocks);
    close_turn(s, next.row, {.outcome = turn_outcome::silent});
  }
}

void continue_running(session_step& s) {
  const auto& live = s.state.live;
  if (live.model || live.waits_for_plugin) return;
  if (!agent_policy_of(s))
    return fail_turn(s, turn_outcome::failed,
                     fmt::format("There is no agent \"{}\" in the config.", agent_of(s.state.key)));
  // A tool that is only late must not pass for one that is gone. Nothing tells a session of a new policy.
  s.state.live.tools_recheck = s.config.tools_pending ? std::optional{s.steady_now + 50ms} : std::nullopt;
  if (s.config.tools_pending) return;
  run_calls(s);
  if (!s.state.turn || !s.state.calls.empty()) return;
  if (s.state.turn->restart_note) return end_for_restart(s);
  if (s.state.turn->kind == turn_kind::compaction) {
    if (s.state.turn->steps == 0 && !live.summary_failed && begin_compaction(s, true)) return;
    const auto* outcome = live.summary_failed
                              ? "The conversation could not be compacted; nothing was changed."
                          : s.state.turn->steps > 0 ? "The conversation was compacted."
                                                    : "There is nothing to compact yet.";
    return end_turn(s, {turn_outcome::answered,
                        append_text(s, s.state.turn->id, speaker::assistant, provenance::command, outcome),
                        outbound_kind::status});
  }
  if (s.state.turn->steps >= s.config.max_steps)
    return fail_turn(
        s, turn_outcome::failed,
        fmt::format("The turn was stopped at its limit of {} model steps. Send a message to carry on.",
                    s.config.max_steps));
  call_the_model(s);
}

bool meets_hook(const session_step& s, const turn_row& turn) {
  return s.config.reply_hook && (turn.kind == turn_kind::message || turn.kind == turn_kind::one_shot);
}

} // namespace

void advance(session_step& s) {
  if (s.phase >= gateway_phase::halting) return;
  begin_next(s);
  if (!s.state.is_running()) return;
  continue_running(s);
  // If that ended the turn, notes may be next.
  begin_next(s);
}

queued_turn dequeue(session_step& s, std::size_t index) {
  const auto place = s.state.queue.begin() + static_cast<std::ptrdiff_t>(index);
  auto next = std::move(*place);
  s.state.queue.erase(place);
  s.write(erase<input_row>(next.row.id));
  return next;
}

void append_input(session_step& s, const turn_row& turn, const std::vector<block>& blocks) {
  if (blocks.empty()) return;
  const bool request = turn.kind == turn_kind::message || turn.kind == turn_kind::one_shot;
  const bool command = turn.kind == turn_kind::compaction;
  append_entry(s, {.turn = turn.id,
                   .role = request || command ? speaker::user : speaker::system,
                   .source = request   ? provenance::input
                             : command ? provenance::command
                                       : provenance::announcement,
                   .blocks = blocks});
}

void begin_turn(session_step& s, turn_row turn, const std::vector<block>& blocks) {
  auto& begun = s.state.turn.emplace(std::move(turn));
  s.permit = false;
  begun.started_at = s.now;
  if (begun.accepted_at != s.now) s.note(begun.id, turn_event::began);
  if (begun.kind == turn_kind::continuation) {
    const auto outcome =
        append_text(s, begun.id, speaker::assistant, provenance::command, "The gateway has restarted.");
    if (blocks.empty()) return end_turn(s, {turn_outcome::answered, outcome, outbound_kind::status});
    deliver(s, begun, text_of(outcome->blocks), outbound_kind::status);
  }
  if (begun.kind != turn_kind::compaction && std::exchange(row_of(s).aborted_last_run, false)) {
    append_text(s, begun.id, speaker::system, provenance::guidance,
                "The user aborted the previous turn. Do not continue it unless they ask.");
    save_session(s);
  }
  append_input(s, begun, blocks);
  if (queue_mode_of(s, begun) == queue_mode::collect) merge_waiting(s, queue_mode::collect);
  if (meets_hook(s, begun)) begun.hook = hook_phase::calling;
  start_running(s, false);
  if (!begun.hook) return;
  s.note(begun.id, turn_event::hook_called);
  s.state.live.waits_for_plugin = true;
  s.act(call_reply_hook{begun, text_of(blocks)});
}

void start_running(session_step& s, bool resumed) {
  auto& turn = *s.state.turn;
  const auto* agent = agent_policy_of(s);
  const auto timeout = options_of(s.state, turn).timeout.value_or(agent ? agent->turn_timeout : 0ms);
  s.permit = false;
  s.state.live = {.charged = resumed, .owes_restart_note = resumed};
  // A year is as good as for ever, and cannot overflow the clock.
  if (timeout > 0ms) s.state.live.deadline = s.steady_now + std::min<duration>(timeout, 365 * 24h);
  turn.stage = turn_stage::running;
  save_turn(s, turn);
  // A subagent is not about to write in its parent's chat.
  s.publish(run_started{ref_of(turn), is_subagent(s.state) ? std::nullopt : turn.claim.route, resumed});
}

void take_steering(session_step& s) {
  merge_waiting(s, queue_mode::steer);
}

void decide(session_step& s, ticked) {
  const auto& model = s.state.live.model;
  const bool is_silent = model && model->silent_at && *model->silent_at <= s.steady_now;
  if (s.phase >= gateway_phase::halting || (s.phase == gateway_phase::draining && is_silent))
    return mark_for_shutdown(s);
  const auto& deadline = s.state.live.deadline;
  if (!expire_approvals(s) && deadline && *deadline <= s.steady_now)
    fail_turn(s, turn_outcome::timed_out, "The turn ran past its time limit and was stopped.");
  // Only here: a permit that came with a new message has not waited out the backoff.
  if (s.permit && s.state.is_interrupted() && wants_to_resume(s.state)) resume(s);
  advance(s);
}

void decide(session_step& s, const hook_finished& hook) {
  if (!s.state.is_running() || s.state.turn->id != hook.turn || !s.state.live.waits_for_plugin) return;
  auto& turn = *s.state.turn;
  s.state.live.waits_for_plugin = false;
  if (hook.fault) {
    fail_closed(s, *hook.fault);
    return advance(s);
  }
  turn.hook = !hook.handled ? hook_phase::passed
              : hook.reply  ? hook_phase::handled_with_text
                            : hook_phase::handled_silently;
  s.note(turn.id, turn_event::hook_finished, std::string{name_of(*turn.hook)});
  // A handled turn's checkpoint commits with its end, so recovery never has to call anything for it.
  if (!hook.handled)
    save_turn(s, turn);
  else if (!hook.reply)
    end_turn(s, {.outcome = turn_outcome::silent});
  else
    end_turn(s, {turn_outcome::answered,
                 append_text(s, turn.id, speaker::assistant, provenance::hook, *hook.reply),
                 outbound_kind::reply});
  advance(s);
}

} // namespace holdfast
