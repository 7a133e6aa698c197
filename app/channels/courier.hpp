// Carries the outboxes' chunks to one channel's adapter, as fast as the channel allows. Asio thread only.
#pragma once

#include <boost/asio/steady_timer.hpp>

#include "app/channels/pacer.hpp"
#include "app/channels/registration.hpp"
#include "app/gateway/context.hpp"

namespace holdfast {

class courier {
 public:
  courier(gateway_context& gateway, const channel_registration& channel);

  void handle(request_clearance request);
  void handle(attempt_chunk attempt);

  /// Whether the provider can be reached. Until it can, nothing is cleared.
  void set_open(bool open);
  /// What waits for its turn now, or would have to wait long, is left for the next boot.
  void begin_drain();

  std::optional<wall_time> last_sent_at() const { return last_sent_at_; }

 private:
  void clear_what_is_due();
  void turn_all_away();

  gateway_context& gateway_;
  const channel_registration& channel_;
  pacer pacer_;
  asio::steady_timer timer_;
  std::size_t in_flight_{};
  bool open_{};
  bool draining_{};
  std::optional<wall_time> last_sent_at_;
};

} // namespace holdfast
