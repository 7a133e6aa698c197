#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "messages/time.hpp"

namespace holdfast {

/// A sign-in link carries one of these in place of the token, so a copy in a browser's history is worthless.
class sign_in_codes {
 public:
  static constexpr duration lifetime = 10min;
  /// One more makes the oldest void.
  static constexpr std::size_t capacity = 64;

  std::string issue(steady_time now);
  /// True at most once for each code.
  bool redeem(std::string_view code, steady_time now);

 private:
  struct issued {
    std::string code;
    steady_time expires_at;
  };
  std::deque<issued> open_;
};

/// `gateway_url` is `ws://` or `wss://`. A browser sends no fragment to any server or proxy.
std::string sign_in_link(std::string_view gateway_url, std::string_view code);

} // namespace holdfast
