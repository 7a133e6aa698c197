// Every channel, by name: starts and stops them, and connects each to the sessions and the outboxes.
// Asio thread only. A plugin's feature adds its channels to `gateway.get<channel_hub>()`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/channels/courier.hpp"
#include "app/channels/ingress.hpp"
#include "app/channels/typing.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(channel_run,
                        held,    // by the crash-loop breaker, or until the gateway serves
                        running, //
                        stopped  // by hand
)

struct hosted_channel {
  hosted_channel(gateway_context& gateway, channel_registration added)
      : registration(std::move(added)),
        inbound(gateway, registration),
        outbound(gateway, registration),
        relaunch(gateway.io) {}

  bool can_send() const {
    return run == channel_run::running &&
           (link.state == link_state::connected || link.state == link_state::degraded);
  }

  channel_registration registration;
  ingress inbound;
  courier outbound;
  asio::steady_timer relaunch;
  channel_run run{};
  /// Counts the starts and stops, so that a late report of an earlier start changes nothing.
  int generation{};
  link_changed link;
  /// The last poll or heartbeat that succeeded.
  std::optional<wall_time> last_success_at;
  std::optional<wall_time> last_inbound_at;
};

class channel_hub {
 public:
  explicit channel_hub(gateway_context& gateway);

  /// It starts when the gateway serves and the breaker allows. `conflict` if the name is taken.
  result<done> add(channel_registration channel);

  /// Also while the breaker holds. A channel that runs is started anew.
  result<done> start(const std::string& name);
  /// Nothing is received or sent until it is started again, or the gateway is.
  result<done> stop(const std::string& name);

  result<hosted_channel*> find(const std::string& name);
  const std::map<std::string, hosted_channel>& all() const { return channels_; }

 private:
  void handle(delivery_request request);
  void follow_health();
  void launch(hosted_channel& channel);
  void launch_later(hosted_channel& channel, const error& fault);
  void halt(hosted_channel& channel, channel_run as);
  void take_report(hosted_channel& channel, int generation, channel_report report);
  duration show_typing_in(const chat_route& route);

  gateway_context& gateway_;
  std::map<std::string, hosted_channel> channels_;
  /// For channels that are not here, by outbox. A plugin may yet add them.
  std::map<std::string, request_clearance> unclaimed_;
  typing_indicators typing_;
  bool told_health_{};
  bool draining_{};
};

} // namespace holdfast
