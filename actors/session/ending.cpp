// Every way in which a turn ends passes through here.
#include <algorithm>

#include "actors/session/moves.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

bool is_for_parent(const turn_row& turn) {
  return turn.claim.report_to && turn.claim.report_to->kind == actor_kind::task;
}

bool is_news_for_parent(const queued_turn& next) {
  return next.row.claim.source == turn_source::task && is_for_parent(next.row);
}

/// A subagent's answer is not its last while it waits for work of its own. That work's news carries the claim
/// on.
bool has_more_to_say(const session_state& state, turn_outcome outcome) {
  return is_subagent(state) && (outcome == turn_outcome::answered || outcome == turn_outcome::silent) &&
         (!state.row->children.empty() || std::ranges::any_of(state.queue, is_news_for_parent));
}

/// A message that is sent to a waiting subagent can begin work too. That holds the report back, but its news
/// has no claim to make it.
bool ends_wait_without_claim(const session_state& state, const turn_row& turn) {
  return state.row->parent && turn.claim.source == turn_source::task && !turn.claim.report_to &&
         !(state.turn && is_for_parent(*state.turn)) && !has_more_to_say(state, turn_outcome::answered);
}

/// A subagent's earlier answers were held back, and its last may only refer to them, or be silence.
std::string with_held_answers(const session_state& state, const turn_row& last, const std::string& text) {
  std::string report;
  for (const auto& item : state.context) {
    const bool is_answer = item->source == provenance::model && item->turn != last.id && !calls_tools(*item);
    if (is_answer) report += text_of(item->blocks) + "\n\n";
  }
  return report.empty() ? text : std::string{trim(report + text)};
}

std::string result_for_cut_off(const open_call& call, std::string_view why) {
  return fmt::format(
      "{} {}", why,
      has_begun(call.row) ? "This call may have taken effect, wholly or in part." : "This call was not run.");
}

} // namespace

void deliver(session_step& s, const turn_row& turn, std::string text, outbound_kind kind) {
  if (!turn.claim.route) return;
  s.hand_off(outbox_for(*turn.claim.route), outbound{*turn.claim.route, std::move(text), kind,
                                                     turn.claim.source_message, turn.session, turn.id});
}

void close_turn(session_step& s, turn_row& turn, const ending& end) {
  turn.stage = turn_stage::ended;
  turn.outcome = end.outcome;
  turn.transcript = row_of(s).transcript;
  if (end.reply) turn.reply = end.reply->position;
  save_turn(s, turn);
  s.note(turn.id, turn_event::ended, std::string{name_of(end.outcome)});
  auto text = end.reply ? text_of(end.reply->blocks) : std::string{};
  const bool for_parent = is_for_parent(turn);
  const bool is_model_answer = end.reply && end.reply->source == provenance::model;
  const auto whole_text = is_model_answer ? prepend_interim_texts(s.state, turn, text) : text;
  if (end.delivery && !for_parent) deliver(s, turn, whole_text, *end.delivery);
  if (turn.claim.report_to && !has_more_to_say(s.state, end.outcome)) {
    s.hand_off(*turn.claim.report_to,
               turn_ended{turn.run, turn.session, end.outcome,
                          for_parent ? with_held_answers(s.state, turn, whole_text) : whole_text});
    // Its parent has had its last word, so nobody would hear of work that it left running.
    if (for_parent) cancel_children(s);
  } else if (ends_wait_without_claim(s.state, turn)) {
    // A task that has had its report ignores this one.
    s.hand_off(task_of_subagent(turn.session),
               turn_ended{turn.run, turn.session, end.outcome, with_held_answers(s.state, turn, whole_text)});
  }
  s.publish(run_ended{ref_of(turn), end.outcome, std::move(text), turn.usage, end.merged_into,
                      turn.accepted_at, s.now});
}

void end_turn(session_step& s, const ending& end) {
  end_scripts(s);
  auto turn = *std::exchange(s.state.turn, std::nullopt);
  s.state.live = {};
  for (const auto& unused : std::exchange(s.state.kept_approvals, {})) s.write(erase<call_row>(unused.id));
  add_usage(row_of(s).usage, turn.usage);
  close_turn(s, turn, end);
  // Nor may news that was waiting behind a subagent's last turn set it going again.
  if (is_for_parent(turn) && !has_more_to_say(s.state, end.outcome))
    for (auto& queue = s.state.queue; std::ranges::any_of(queue, is_news_for_parent);)
      tell_without_waking(s, std::ranges::find_if(queue, is_news_for_parent) - queue.begin());
  save_session(s);
}

void abandon_call(session_step& s, open_call& call, std::string_view why) {
  if (call.row.stage == call_stage::awaiting_approval) withdraw_approval(s, call.row, "abort");
  // Releasing also stops it, and is stored, so a boot repeats it if this process cannot.
  call.row.leaves_traces |= call.in_flight;
  finish_call(s, call.row.id, result_for_cut_off(call, why), true);
}

void cut_off(session_step& s, std::string_view why) {
  if (std::exchange(s.state.live.model, std::nullopt)) s.act(cancel_model{s.state.key});
  end_scripts(s);
  while (!s.state.calls.empty()) abandon_call(s, s.state.calls.front(), why);
}

void fail_turn(session_step& s, turn_outcome outcome, std::string notice) {
  cut_off(s, "The turn was ended.");
  end_turn(s, {outcome,
               append_text(s, s.state.turn->id, speaker::assistant, provenance::notice, std::move(notice)),
               outbound_kind::notice});
}

} // namespace holdfast
