#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/json.hpp"

namespace holdfast {

struct gateway_address {
  /// `ws://host:port`.
  std::string url;
  std::string token;
};

/// A blocking protocol client, for commands. A lost connection is an `unavailable` error.
class gateway_client {
 public:
  /// `unavailable` if nothing answers there, `invalid` if the handshake is refused.
  static result<std::unique_ptr<gateway_client>> connect(const gateway_address& address,
                                                         const std::vector<std::string>& caps = {});
  ~gateway_client();

  /// Waits for the first response. Events that arrive meanwhile are kept for `next_frame`.
  result<json::value> call(std::string_view method, json::object params = {}, duration patience = 60s);

  /// The next event (`{event, payload}`) or further response. Nothing once `patience` has passed, or as soon
  /// as the descriptor `or_readable` has input.
  result<std::optional<json::value>> next_frame(duration patience, int or_readable = -1);

  /// The handshake's answer.
  const json::value& hello() const;
  bool connected() const;

 private:
  struct link;
  gateway_client();
  std::unique_ptr<link> link_;
};

} // namespace holdfast
