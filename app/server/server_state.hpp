#pragma once

#include "app/gateway/context.hpp"
#include "app/server/client_hub.hpp"
#include "app/server/gatekeeper.hpp"
#include "app/server/input_memory.hpp"
#include "app/server/request_rate.hpp"

namespace holdfast {

/// What every connection shares.
struct server_state {
  gateway_context& context;
  client_hub& hub;
  gatekeeper tokens;
  bool loopback_only{};
  /// The gateway has stopped, and connections are being ended.
  bool closing{};
  std::shared_ptr<input_memory> input = std::make_shared<input_memory>(limits::shared_input_bytes);
  std::shared_ptr<input_memory> anonymous_input =
      std::make_shared<input_memory>(limits::anonymous_input_bytes);
  request_rates http_rates;
};

} // namespace holdfast
