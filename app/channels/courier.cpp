#include "app/channels/courier.hpp"

#include "app/channels/text/render.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

using std::chrono::steady_clock;

/// Bounds the connections, and how many chunks one crash can leave in doubt.
constexpr std::size_t max_in_flight = 64;
constexpr duration longest_wait_in_drain = 2s;
constexpr duration longest_pause = 1h;

std::size_t max_length_of(const channel_registration& channel) {
  const auto& chosen = channel.settings.text_chunk_limit;
  return chosen ? std::min<std::size_t>(chosen->value, channel.traits.max_length) : channel.traits.max_length;
}

} // namespace

courier::courier(gateway_context& gateway, const channel_registration& channel)
    : gateway_(gateway),
      channel_(channel),
      pacer_(channel.traits.overall, channel.traits.per_conversation),
      timer_(gateway.io) {}

void courier::handle(request_clearance request) {
  const auto now = steady_clock::now();
  const bool too_late = draining_ && pacer_.free_at(request.route.conversation) > now + longest_wait_in_drain;
  if (!open_ || too_late) request.report(channel_away{request.ticket});
  if (too_late) return;
  pacer_.add(std::move(request), now);
  clear_what_is_due();
}

void courier::handle(attempt_chunk attempt) {
  reply<send_verdict> respond{gateway_.on_loop(
      [this, ticket = attempt.ticket, slot = std::move(attempt.slot), report = std::move(attempt.report),
       chat = attempt.chunk.route.conversation](result<send_verdict> answer) {
        auto verdict =
            answer ? std::move(*answer) : send_verdict{send_result::unconfirmed, answer.error().message};
        verdict.detail = valid_utf8(verdict.detail);
        if (verdict.outcome == send_result::sent)
          last_sent_at_ = wall_now();
        else
          log_scope{"channels"}.warn("{}: a send to chat {} ended as {}: {}", channel_.name, chat,
                                     name_of(verdict.outcome), verdict.detail);
        if (verdict.pause_all)
          pacer_.pause_until(steady_clock::now() + std::min(verdict.pause, longest_pause));
        if (verdict.pause_all && draining_) begin_drain();
        report(chunk_answered{ticket, std::move(verdict)});
      })};
  if (attempt.action == chunk_action::send)
    channel_.adapter(send_chunk{std::move(attempt.chunk), std::move(respond)});
  else
    channel_.adapter(find_chunk{std::move(attempt.chunk), std::move(respond)});
}

void courier::set_open(bool open) {
  if (std::exchange(open_, open) == open) return;
  if (open) return clear_what_is_due();
  turn_all_away();
}

void courier::begin_drain() {
  draining_ = true;
  turn_all_away();
  pacer_.clear();
}

void courier::turn_all_away() {
  for (const auto& [conversation, request] : pacer_.waiting()) request.report(channel_away{request.ticket});
}

void courier::clear_what_is_due() {
  const auto& traits = channel_.traits;
  while (open_ && in_flight_ < max_in_flight) {
    const auto request = pacer_.take(steady_clock::now());
    if (!request) break;
    ++in_flight_;
    const send_slot slot{this, gateway_.on_loop([this](const void* /*slot*/) {
                           --in_flight_;
                           clear_what_is_due();
                         })};
    request->report(send_cleared{
        request->ticket, render_messages(request->text.value_or(""), traits.dialect, max_length_of(channel_)),
        traits.settled_by, traits.key_window, slot});
  }
  const auto due = pacer_.next_due();
  if (!open_ || in_flight_ == max_in_flight || !due) return;
  timer_.expires_at(*due);
  timer_.async_wait([this](boost::system::error_code cancelled) {
    if (!cancelled) clear_what_is_due();
  });
}

} // namespace holdfast
