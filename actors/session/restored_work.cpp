// Turns that came with a restored copy. A gateway that is now forgotten may have gone on with any of them,
// so not even one that had not begun is safe to run.
#include <algorithm>

#include "actors/session/moves.hpp"

namespace holdfast {

namespace {

std::string notice_for(session_step& s, const turn_row& turn) {
  constexpr std::string_view reason = "it was unfinished in a backup that the gateway has been restored from";
  s.note_recovery(turn.id, {is_subagent(s.state) ? subagent_recovery_log : main_recovery_log,
                            recovery_action::failed_closed, turn.session, turn.run,
                            age(s.restore.copied_at, s.now), std::string{reason}});
  return fmt::format(
      "This request was not continued, because {}. It may have been carried out since, wholly or in part, so "
      "check before repeating it. {}",
      reason, resend_request);
}

void fail_begun_turn(session_step& s) {
  if (s.state.turn->reply) return complete_delivered(s);
  for (auto& call : s.state.calls) {
    if (call.row.stage == call_stage::awaiting_approval) withdraw_approval(s, call.row, "abort");
    // So the model is not told that it never ran, and a command that still runs is stopped.
    call.row.stage = call_stage::started;
  }
  fail_turn(s, turn_outcome::failed_closed, notice_for(s, *s.state.turn));
}

} // namespace

void fail_restored_turns(session_step& s) {
  if (s.state.turn && s.restore.brought(s.state.turn->id)) fail_begun_turn(s);
  const auto is_restored = [&](const queued_turn& next) {
    return s.restore.brought(next.row.id) && next.row.kind != turn_kind::note;
  };
  for (auto& queue = s.state.queue; std::ranges::any_of(queue, is_restored);) {
    auto waiting = dequeue(s, std::ranges::find_if(queue, is_restored) - queue.begin());
    fail_restored_turn(s, waiting.row, *waiting.blocks);
  }
}

bool continues_restored_work(const session_step& s, const submit& message, const turn_row& turn) {
  // Woken by the end of a task, a model may well start it again.
  return turn.kind != turn_kind::note &&
         (s.is_restored_handoff() || (message.ended_task && s.restore.brought(*message.ended_task)));
}

void fail_restored_turn(session_step& s, turn_row& turn, const std::vector<block>& blocks) {
  // Nothing that the model sees may come between a running turn's calls and their results.
  const bool unseen = s.state.turn.has_value();
  if (!unseen)
    append_input(s, turn, blocks);
  else if (!blocks.empty())
    append_entry(s,
                 {.turn = turn.id, .role = speaker::system, .source = provenance::command, .blocks = blocks});
  close_turn(s, turn,
             {turn_outcome::failed_closed,
              append_text(s, turn.id, speaker::assistant, unseen ? provenance::command : provenance::notice,
                          notice_for(s, turn)),
              outbound_kind::notice});
  save_session(s);
}

} // namespace holdfast
