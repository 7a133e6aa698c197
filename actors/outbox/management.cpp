// What an operator does to a delivery: retry and drop.
#include <algorithm>

#include "actors/outbox/moves.hpp"

namespace holdfast {

namespace {

auto find_in(std::deque<outbox_item>& deliveries, delivery_id id) {
  return std::ranges::find(deliveries, id, [](const outbox_item& item) { return item.row.id; });
}

auto no_such_delivery(delivery_id id) {
  return failure(error_code::not_found, fmt::format("the outbox has no delivery {}", id));
}

} // namespace

result<done> decide(outbox_step& next, const retry_delivery& command) {
  auto& state = next.state;
  if (const auto found = find_in(state.ended, command.id); found != state.ended.end()) {
    auto& [row, chunks] = state.queue.emplace_back(std::move(*found));
    state.ended.erase(found);
    for (auto& chunk : chunks) {
      if (chunk.stage != chunk_stage::unknown) continue;
      chunk.stage = chunk_stage::unsent;
      next.write(put(chunk));
    }
    row.stage = delivery_stage::queued;
    row.position = next.serials.next();
    row.reason.clear();
    next.write(put(row));
    note(next, row, delivery_event::reply_retried);
  } else if (find_in(state.queue, command.id) == state.queue.end()) {
    return no_such_delivery(command.id);
  }
  state.resume_at.reset();
  advance(next);
  return done{};
}

result<done> decide(outbox_step& next, const drop_delivery& command) {
  auto& state = next.state;
  auto& holder = find_in(state.ended, command.id) != state.ended.end() ? state.ended : state.queue;
  const auto found = find_in(holder, command.id);
  if (found == holder.end()) return no_such_delivery(command.id);
  if (&holder == &state.queue && found == holder.begin()) {
    if (in_flight(state))
      return failure(error_code::unavailable, "that delivery is being sent right now; try again in a moment");
    forget_attempts(state);
    if (!found->row.not_before) state.resume_at.reset();
  }
  tell_session(next, found->row.message,
               may_have_arrived(*found) ? send_outcome::unknown : send_outcome::failed,
               "the operator dropped it");
  erase_rows(next, *found);
  note(next, found->row, delivery_event::reply_dropped);
  holder.erase(found);
  advance(next);
  return done{};
}

} // namespace holdfast
