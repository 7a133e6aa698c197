// A delivery as a whole: into the queue, and out of it with word to whoever must know.
#include <algorithm>

#include "actors/outbox/moves.hpp"

namespace holdfast {

namespace {

outbox_item take_first(outbox_state& state) {
  auto item = std::move(state.queue.front());
  state.queue.pop_front();
  forget_attempts(state);
  return item;
}

std::string doubt_notice(const outbox_item& item) {
  std::vector<int> parts;
  for (const auto& chunk : item.chunks)
    if (chunk.stage == chunk_stage::unknown) parts.push_back(chunk.part);
  const bool is_reply = item.row.message.kind == outbound_kind::reply;
  const auto which = item.chunks.size() == 1
                         ? std::string{}
                         : fmt::format("{} {} of {} of ", parts.size() == 1 ? "part" : "parts",
                                       fmt::join(parts, ", "), item.chunks.size());
  return fmt::format(
      "Sending was interrupted, so {}my last {} may not have reached you. {}"
      "Is something still missing? Please resend your request.",
      which, is_reply ? "reply" : "message", is_reply ? "Send /last to get it again. " : "");
}

} // namespace

bool any_at(const outbox_item& item, chunk_stage stage) {
  return std::ranges::contains(item.chunks, stage, &chunk_row::stage);
}

bool may_have_arrived(const outbox_item& item) {
  return std::ranges::any_of(item.chunks,
                             [](const auto& chunk) { return chunk.stage != chunk_stage::unsent; });
}

void note(outbox_step& next, const delivery_row& row, delivery_event event, std::string detail) {
  next.note(row.message.turn ? row.message.turn : turn_id{row.id.value}, event, std::move(detail));
}

void erase_rows(outbox_step& next, const outbox_item& item) {
  next.write(erase<delivery_row>(item.row.id));
  if (!item.chunks.empty()) next.write(erase<chunk_row>(item.row.id));
}

void tell_session(outbox_step& next, outbound& message, send_outcome outcome, std::string detail) {
  if (const auto call = std::exchange(message.call, std::nullopt))
    next.hand_off({actor_kind::session, message.session.value},
                  send_settled{*call, outcome, std::move(detail)});
}

outbox_item new_delivery(outbox_step& next, outbound message, std::optional<std::int64_t> position) {
  const auto id = next.new_id<delivery_id>();
  outbox_item item{{.id = id,
                    .outbox = next.state.name,
                    .accepted_at = next.now,
                    .position = position.value_or(id.value),
                    .message = std::move(message)}};
  next.write(put(item.row));
  note(next, item.row, delivery_event::reply_queued, fmt::format("delivery {}", id));
  return item;
}

void forget_attempts(outbox_state& state) {
  state.waiting = outbox_wait::nothing;
  state.setbacks = 0;
  state.misses = 0;
  state.failed_searches = 0;
}

void end_first(outbox_step& next, delivery_stage stage, std::optional<std::string> notice) {
  auto& state = next.state;
  auto item = take_first(state);
  auto& row = item.row;
  if (notice && !row.message.call && row.message.kind != outbound_kind::notice)
    state.queue.push_front(new_delivery(next,
                                        {.route = row.message.route,
                                         .text = std::move(*notice),
                                         .kind = outbound_kind::notice,
                                         .session = row.message.session,
                                         .turn = row.message.turn},
                                        row.position));
  // Told `failed`, the model may well send it all again.
  tell_session(next, row.message, may_have_arrived(item) ? send_outcome::unknown : send_outcome::failed,
               row.reason);
  row.stage = stage;
  next.write(put(row));
  note(next, row,
       stage == delivery_stage::failed ? delivery_event::reply_failed : delivery_event::reply_unknown,
       row.reason);
  next.publish(work_changed{{actor_kind::outbox, state.name}});
  state.ended.push_back(std::move(item));
  if (state.ended.size() > max_ended_deliveries) {
    erase_rows(next, state.ended.front());
    state.ended.pop_front();
  }
}

bool end_if_settled(outbox_step& next) {
  const auto& first = next.state.queue.front();
  if (std::ranges::any_of(first.chunks, is_open)) return false;
  if (any_at(first, chunk_stage::unknown)) {
    end_first(next, delivery_stage::unknown, doubt_notice(first));
    return true;
  }
  auto item = take_first(next.state);
  tell_session(next, item.row.message, send_outcome::delivered,
               item.chunks.empty() ? "" : item.chunks.front().message_id);
  erase_rows(next, item);
  note(next, item.row, delivery_event::reply_delivered);
  return true;
}

} // namespace holdfast
