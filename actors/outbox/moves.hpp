// What the outbox's rules share.
#pragma once

#include "actors/outbox/rules.hpp"
#include "messages/session.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(delivery_event, reply_queued, reply_delivered, reply_failed, reply_unknown,
                        reply_retried, reply_dropped)

inline bool in_flight(const outbox_state& state) {
  return state.waiting >= outbox_wait::first_verdict;
}

inline bool is_open(const chunk_row& chunk) {
  return chunk.stage == chunk_stage::unsent || chunk.stage == chunk_stage::sending;
}

// -- deliveries.cpp

bool any_at(const outbox_item& item, chunk_stage stage);
bool may_have_arrived(const outbox_item& item);
void note(outbox_step& next, const delivery_row& row, delivery_event event, std::string detail = {});
void erase_rows(outbox_step& next, const outbox_item& item);
/// Clearing `call` is what makes this happen once, whatever becomes of the delivery afterwards.
void tell_session(outbox_step& next, outbound& message, send_outcome outcome, std::string detail);
/// Writes it, and leaves it to the caller to put it in the queue.
outbox_item new_delivery(outbox_step& next, outbound message, std::optional<std::int64_t> position = {});
void forget_attempts(outbox_state& state);
/// Ends the first delivery short of success. The chat gets `notice` next, unless the session gives its own.
void end_first(outbox_step& next, delivery_stage stage, std::optional<std::string> notice);
/// Ends the first delivery if none of its chunks is open. Returns whether it did.
bool end_if_settled(outbox_step& next);

// -- restored_work.cpp

/// Ends the deliveries that came with a restored copy as unknown, and queues a notice for each chat.
void hold_back_restored_deliveries(outbox_step& next);
void hold_back_restored_handoff(outbox_step& next, const outbound& message);

// -- rules.cpp

/// Asks for the next clearance, if one is due. Every rule ends with it.
void advance(outbox_step& next);

} // namespace holdfast
