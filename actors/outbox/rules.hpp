// Sends one conversation's messages in order, one chunk at a time, and settles the ones in doubt.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "actors/engine/step.hpp"
#include "messages/outbox.hpp"

namespace holdfast {

enum class outbox_wait {
  nothing,
  clearance,
  /// For a clearance, from a channel that is down or stopped.
  channel,
  /// The verdict on a first attempt, on a repeat under the same key, or of a search.
  first_verdict,
  repeat_verdict,
  search_verdict
};

struct outbox_state {
  std::string name;
  /// Only the first is ever in flight.
  std::deque<outbox_item> queue;
  /// Failed or unknown, oldest first.
  std::deque<outbox_item> ended;

  outbox_wait waiting{};
  call_id ticket;
  /// Nothing is asked of the channel before this.
  std::optional<steady_time> resume_at;
  /// For the current chunk: attempts in a row that settled nothing, searches that found nothing, and
  /// searches that could not be made.
  int setbacks{};
  int misses{};
  int failed_searches{};
};

/// An outbox keeps this many ended deliveries, so that loading it never costs more.
inline constexpr std::size_t max_ended_deliveries = 200;

using outbox_step = step<outbox_state, delivery_request>;

outbox_state outbox_from(std::string name, std::vector<outbox_item> stored);

void decide(outbox_step& next, const restored& event);
void decide(outbox_step& next, const ticked& event);
void decide(outbox_step& next, const outbound& message);
void decide(outbox_step& next, const delivery_report& report);
result<done> decide(outbox_step& next, const enqueue_outbound& command);
result<done> decide(outbox_step& next, const retry_delivery& command);
result<done> decide(outbox_step& next, const drop_delivery& command);

activity activity_of(const outbox_state& state);

} // namespace holdfast
