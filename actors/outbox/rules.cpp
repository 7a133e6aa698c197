// Sending the first delivery, chunk by chunk, and settling a chunk that is in doubt.
#include <algorithm>

#include "actors/outbox/moves.hpp"

namespace holdfast {

namespace {

/// With the time, 14 hexadecimal digits fill a key. The serials after a restore have more.
constexpr std::int64_t key_serial_mask = (std::int64_t{1} << 56) - 1;
constexpr duration first_backoff = 500ms;
constexpr duration longest_backoff = 1min;
constexpr duration longest_pause = 24h;
/// So that a short outage does not use up both tries of a notice.
constexpr duration wait_before_last_try = 30s;
/// A message can show up in the provider's history a little after it was taken.
constexpr int max_misses = 3;
/// With the waits between them, about ten minutes. The replies behind it wait that long.
constexpr int max_failed_searches = 16;
/// In a drain, a conversation is still served while its newest message is this young, or a turn waits for it.
/// A backlog is left for the next boot.
constexpr duration awaited_for = 10s;

bool may_begin(const outbox_step& next) {
  if (next.phase != gateway_phase::draining) return next.phase == gateway_phase::serving;
  const auto& newest = next.state.queue.back().row;
  return newest.message.call || age(newest.accepted_at, next.now) < awaited_for;
}

/// A turn waits for its own send, and would wait for ever on a channel that was taken out of the config.
bool is_orphaned(const outbox_step& next, const outbound& message) {
  return message.call && !next.config.channels.contains(message.route.channel);
}

void pause_for(outbox_step& next, duration pause) {
  if (pause <= 0ms) return;
  const auto until = next.steady_now + std::min(pause, longest_pause);
  next.state.resume_at = std::max(until, next.state.resume_at.value_or(until));
}

chunk_row& open_chunk(outbox_state& state) {
  return *std::ranges::find_if(state.queue.front().chunks, is_open);
}

void attempt(outbox_step& next, const chunk_row& chunk, outbox_wait wait, const send_slot& slot) {
  const auto& message = next.state.queue.front().row.message;
  next.state.waiting = wait;
  next.act(attempt_chunk{next.state.ticket,
                         wait == outbox_wait::search_verdict ? chunk_action::find : chunk_action::send,
                         {message.route, chunk.body, chunk.key,
                          chunk.part == 1 ? message.reply_to : std::nullopt, chunk.first_tried_at},
                         slot});
}

/// The chunk's fate cannot be learned. The chunks after it still go.
void give_up_on(outbox_step& next, chunk_row& chunk) {
  auto& row = next.state.queue.front().row;
  const bool again = row.message.kind == outbound_kind::notice && !std::exchange(chunk.repeated, true);
  chunk.stage = again ? chunk_stage::unsent : chunk_stage::unknown;
  if (row.reason.empty()) row.reason = "the gateway stopped during the send";
  next.write(put(chunk));
  next.write(put(row));
  if (again && next.state.setbacks > 0) pause_for(next, wait_before_last_try);
  forget_attempts(next.state);
  end_if_settled(next);
}

void split_into(outbox_step& next, outbox_item& item, const std::vector<std::string>& bodies) {
  for (const auto& body : bodies) {
    // The time keeps the key apart from those of an earlier store, whose serials were the same.
    item.chunks.push_back({.delivery = item.row.id,
                           .part = static_cast<int>(item.chunks.size()) + 1,
                           .key = fmt::format("{:x}{:x}", next.now.time_since_epoch().count(),
                                              next.serials.next() & key_serial_mask),
                           .body = body});
    // The first is written as its send begins.
    if (item.chunks.size() > 1) next.write(put(item.chunks.back()));
  }
}

void on_report(outbox_step& next, const send_cleared& cleared) {
  auto& state = next.state;
  if (in_flight(state)) return;
  state.waiting = outbox_wait::nothing;
  if (!may_begin(next)) return;
  if (auto& first = state.queue.front(); first.chunks.empty()) split_into(next, first, cleared.bodies);
  if (end_if_settled(next)) return;

  auto& chunk = open_chunk(state);
  if (chunk.stage == chunk_stage::unsent) {
    chunk.stage = chunk_stage::sending;
    chunk.first_tried_at = next.now;
    next.write(put(chunk));
    return attempt(next, chunk, outbox_wait::first_verdict, cleared.slot);
  }
  // A clock that has stepped back says nothing about how long ago the first attempt was.
  const bool key_holds =
      next.now >= chunk.first_tried_at && next.now - chunk.first_tried_at < cleared.key_window;
  if (cleared.settled_by == settling::same_key && key_holds)
    attempt(next, chunk, outbox_wait::repeat_verdict, cleared.slot);
  else if (cleared.settled_by == settling::read_back && state.misses < max_misses &&
           state.failed_searches < max_failed_searches)
    attempt(next, chunk, outbox_wait::search_verdict, cleared.slot);
  else
    give_up_on(next, chunk);
}

void on_report(outbox_step& next, const channel_away& /*away*/) {
  if (next.state.waiting == outbox_wait::clearance) next.state.waiting = outbox_wait::channel;
}

void set_back(outbox_step& next, const send_verdict& verdict, bool at_once) {
  auto& row = next.state.queue.front().row;
  const bool paused = verdict.pause > 0ms;
  if (paused) row.not_before = next.now + std::min(verdict.pause, longest_pause);
  if (std::exchange(row.reason, verdict.detail) != verdict.detail || paused) next.write(put(row));
  if (paused || at_once) return;
  pause_for(next, std::min(first_backoff * (1 << std::min(next.state.setbacks++, 10)), longest_backoff));
}

void on_report(outbox_step& next, const chunk_answered& answer) {
  auto& state = next.state;
  if (!in_flight(state)) return;
  const auto asked = std::exchange(state.waiting, outbox_wait::nothing);
  const bool is_first = asked == outbox_wait::first_verdict;
  const auto& verdict = answer.verdict;
  auto& chunk = open_chunk(state);
  auto& row = state.queue.front().row;
  pause_for(next, verdict.pause);

  switch (verdict.outcome) {
    case send_result::sent:
      chunk.stage = chunk_stage::sent;
      chunk.message_id = verdict.detail;
      next.write(put(chunk));
      forget_attempts(state);
      end_if_settled(next);
      return;
    case send_result::not_sent:
      if (is_first) {
        chunk.stage = chunk_stage::unsent;
        next.write(put(chunk));
      }
      if (asked == outbox_wait::search_verdict) ++state.failed_searches;
      return set_back(next, verdict, false);
    case send_result::unconfirmed:
      if (asked == outbox_wait::search_verdict) ++state.misses;
      return set_back(next, verdict, state.misses == max_misses);
    case send_result::rejected:
    case send_result::no_such_chat:
      row.reason = verdict.detail;
      // Refusing a repeat says nothing about the attempt before it.
      if (!is_first) return give_up_on(next, chunk);
      chunk.stage = chunk_stage::unsent;
      next.write(put(chunk));
      return end_first(next, delivery_stage::failed,
                       verdict.outcome == send_result::rejected
                           ? std::optional{fmt::format("My last message could not be delivered in full: {}",
                                                       verdict.detail)}
                           : std::nullopt);
  }
}

} // namespace

void advance(outbox_step& next) {
  auto& state = next.state;
  while (!state.queue.empty() && !in_flight(state) && is_orphaned(next, state.queue.front().row.message)) {
    auto& first = state.queue.front();
    first.row.reason = "the channel is not configured";
    end_first(next, may_have_arrived(first) ? delivery_stage::unknown : delivery_stage::failed, {});
  }
  if (state.resume_at && *state.resume_at <= next.steady_now) state.resume_at.reset();
  if (state.queue.empty() || state.waiting != outbox_wait::nothing || state.resume_at || !may_begin(next))
    return;
  const auto& [row, chunks] = state.queue.front();
  state.waiting = outbox_wait::clearance;
  state.ticket = next.new_id<call_id>();
  next.act(request_clearance{state.ticket, row.message.route,
                             chunks.empty() ? std::optional{row.message.text} : std::nullopt});
}

outbox_state outbox_from(std::string name, std::vector<outbox_item> stored) {
  outbox_state state{.name = std::move(name)};
  for (auto& item : stored)
    (item.row.stage == delivery_stage::queued ? state.queue : state.ended).push_back(std::move(item));
  return state;
}

// A chunk that was `sending` needs no decision here: the next clearance finds it in doubt.
void decide(outbox_step& next, const restored& /*event*/) {
  hold_back_restored_deliveries(next);
  if (next.state.queue.empty()) return;
  const auto& first = next.state.queue.front();
  if (first.row.not_before) pause_for(next, *first.row.not_before - next.now);
  // The last life's request may still be on its way, and the next chunk must not overtake it.
  if (any_at(first, chunk_stage::sending)) pause_for(next, first_backoff);
  advance(next);
}

void decide(outbox_step& next, const ticked& /*event*/) {
  advance(next);
}

void decide(outbox_step& next, const outbound& message) {
  if (next.is_restored_handoff())
    hold_back_restored_handoff(next, message);
  else
    next.state.queue.push_back(new_delivery(next, message));
  advance(next);
}

void decide(outbox_step& next, const delivery_report& report) {
  std::visit(
      [&](const auto& answer) {
        if (next.state.waiting == outbox_wait::nothing || answer.ticket != next.state.ticket) return;
        on_report(next, answer);
        advance(next);
      },
      report);
}

result<done> decide(outbox_step& next, const enqueue_outbound& command) {
  for (const auto& other : command.alongside) next.write(other);
  decide(next, command.message);
  return done{};
}

activity activity_of(const outbox_state& state) {
  if (in_flight(state)) return {.doing = "a message being sent", .holds_drain = true};
  if (state.waiting == outbox_wait::clearance)
    return {.doing = "a message about to be sent", .holds_drain = true};
  if (state.resume_at) return {.doing = "a pause before the next send", .wake_at = state.resume_at};
  return {.doing = state.queue.empty() ? "" : "messages waiting for their channel"};
}

} // namespace holdfast
