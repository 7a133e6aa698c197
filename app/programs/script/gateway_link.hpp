// The worker's only contact with the world. The process ends when the gateway hangs up or dies.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <boost/json.hpp>

#include "app/programs/script/protocol.hpp"

namespace holdfast {

namespace json = boost::json;

class gateway_link {
 public:
  using deadline = std::optional<std::chrono::steady_clock::time_point>;

  gateway_link();

  static void send(worker_message kind, json::object fields = {});

  /// Empty if `until` comes first.
  std::optional<json::object> receive(deadline until = std::nullopt);

 private:
  std::string unread_;
};

} // namespace holdfast
