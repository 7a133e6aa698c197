// Deliveries that came with a restored copy. Any part of them may have been sent since, so none is sent
// unless the operator retries it.
#include <algorithm>

#include "actors/outbox/moves.hpp"

namespace holdfast {

namespace {

constexpr std::string_view restore_notice =
    "The gateway has been restored from a backup. What it was about to send here may not have reached you, "
    "and "
    "is not sent again. Is something still missing? Please resend your request.";

/// `item` is not in the queue.
void hold_back(outbox_step& next, outbox_item item) {
  auto& queue = next.state.queue;
  for (auto& chunk : item.chunks) {
    if (!is_open(chunk)) continue;
    chunk.stage = chunk_stage::unknown;
    next.write(put(chunk));
  }
  item.row.reason = "it was unsent in a backup that the gateway has been restored from";
  const auto message = item.row.message;
  queue.push_front(std::move(item));
  end_first(next, delivery_stage::unknown, std::nullopt);

  const bool told = std::ranges::any_of(queue, [&](const outbox_item& other) {
    return other.row.message.route == message.route && other.row.message.text == restore_notice &&
           !next.restore.brought(other.row.id);
  });
  // A turn that waited for its send gives its own notice, and a stranger's pairing code needs none.
  if (told || message.call || !message.session) return;
  queue.push_back(new_delivery(next, {.route = message.route,
                                      .text = std::string{restore_notice},
                                      .kind = outbound_kind::notice,
                                      .session = message.session,
                                      .turn = message.turn}));
}

} // namespace

void hold_back_restored_deliveries(outbox_step& next) {
  // A retry gives a delivery a new position, and so frees it. The restored ones are the first in the queue.
  const auto is_restored = [&](const delivery_row& row) {
    return next.restore.brought(delivery_id{std::max(row.id.value, row.position)});
  };
  for (auto& queue = next.state.queue; !queue.empty() && is_restored(queue.front().row);) {
    auto first = std::move(queue.front());
    queue.pop_front();
    hold_back(next, std::move(first));
  }
}

void hold_back_restored_handoff(outbox_step& next, const outbound& message) {
  // Ending a delivery forgets the attempt under way, which here is another's.
  auto& state = next.state;
  const auto attempt = std::tuple{state.waiting, state.setbacks, state.misses};
  hold_back(next, new_delivery(next, message));
  std::tie(state.waiting, state.setbacks, state.misses) = attempt;
}

} // namespace holdfast
