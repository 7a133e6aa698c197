// Which of the model's texts reach the user, and when. Interim text is what precedes a step's tool calls.
#include <ranges>

#include "actors/session/moves.hpp"
#include "actors/session/silence_token.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// In a group, plain text in this mode is how the model stays out of the conversation.
bool discards_plain_text(const turn_row& turn) {
  return turn.claim.mode == reply_mode::message_tool && is_group(turn.session);
}

/// A job or a report may still end in silence, so its interim texts wait for its answer.
bool delivers_each_step(const turn_row& turn) {
  return turn.claim.route && !turn.claim.report_to && turn.kind == turn_kind::message &&
         turn.claim.source != turn_source::schedule && turn.claim.mode != reply_mode::message_tool;
}

bool contains_same_text(const std::vector<std::string>& texts, std::string_view text) {
  return std::ranges::contains(texts, trim(text), [](const std::string& other) { return trim(other); });
}

/// Leaves out a text that the same step also sends with the message tool.
std::optional<std::string> find_interim_text(const entry& step, const delivery_claim& claim) {
  auto text = text_of(step.blocks);
  if (!is_visible_text(text)) return std::nullopt;
  for (const auto& part : step.blocks)
    if (const auto* call = std::get_if<tool_call_block>(&part))
      if (const auto sent = find_reply_text(*call, claim); sent && trim(*sent) == trim(text))
        return std::nullopt;
  return text;
}

/// The turn's stored interim texts, each once, oldest first.
std::vector<std::string> list_interim_texts(const session_state& state, const turn_row& turn) {
  std::vector<std::string> texts;
  for (const auto& item : state.context)
    if (item->turn == turn.id && item->source == provenance::model && calls_tools(*item))
      if (auto text = find_interim_text(*item, turn.claim); text && !contains_same_text(texts, *text))
        texts.push_back(std::move(*text));
  return texts;
}

bool was_delivered(const session_state& state, std::string_view text) {
  const auto& turn = *state.turn;
  if (!turn.claim.route) return false;
  return contains_same_text(list_sent_replies(state), text) ||
         (delivers_each_step(turn) && contains_same_text(list_interim_texts(state, turn), text));
}

bool has_sent_reply(const session_state& state) {
  const auto& reply = state.last_reply;
  return reply && reply->turn == state.turn->id && reply->source == provenance::mirror;
}

} // namespace

bool accepts_empty_answer(const session_state& state) {
  return has_sent_reply(state) || discards_plain_text(*state.turn);
}

void deliver_interim_text(session_step& s, const entry& step) {
  const auto& turn = *s.state.turn;
  if (!delivers_each_step(turn)) return;
  if (auto text = find_interim_text(step, turn.claim); text && !was_delivered(s.state, *text))
    deliver(s, turn, std::move(*text), outbound_kind::reply);
}

std::string prepend_interim_texts(const session_state& state, const turn_row& turn,
                                  const std::string& final_text) {
  if (delivers_each_step(turn) || (!turn.claim.route && !turn.claim.report_to)) return final_text;
  std::string whole_text;
  for (const auto& text : list_interim_texts(state, turn))
    if (trim(text) != trim(final_text)) whole_text.append(trim(text)).append("\n\n");
  return whole_text + final_text;
}

void complete_with_answer(session_step& s, entry answer, bool is_truncated) {
  const auto& turn = *s.state.turn;
  const auto text = text_of(answer.blocks);
  const bool is_empty = trim(text).empty();
  if (is_empty && !accepts_empty_answer(s.state))
    return fail_turn(s, turn_outcome::failed,
                     is_truncated ? "The model reached its output limit before it wrote an answer."
                                  : "The model returned an empty answer.");
  const auto sent_reply = has_sent_reply(s.state) ? s.state.last_reply : nullptr;
  const bool has_receipt = turn.reply.has_value();
  const bool is_discarded =
      discards_plain_text(turn) || (turn.claim.mode == reply_mode::message_tool && has_receipt);
  const bool is_repeat = is_visible_text(text) && was_delivered(s.state, text);
  const bool is_withheld = !is_visible_text(text) || is_discarded || is_repeat;
  if (is_truncated && !is_withheld)
    answer.blocks.emplace_back(text_block{"[Cut off at the model's output limit.]"});
  const auto stored = is_empty ? nullptr : append_entry(s, std::move(answer));
  if (!is_withheld) return end_turn(s, {turn_outcome::answered, stored, outbound_kind::reply});
  if (has_receipt) return end_turn(s, {turn_outcome::answered, sent_reply});
  if (is_repeat) return end_turn(s, {turn_outcome::answered, stored});
  end_turn(s, {.outcome = turn_outcome::silent});
}

} // namespace holdfast
