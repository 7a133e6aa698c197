// Who may talk to the gateway.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/address.hpp>

#include "messages/result.hpp"
#include "messages/time.hpp"

namespace holdfast {

/// Keeps web pages of other sites out, also one whose name has been pointed at this machine.
result<done> check_site(std::string_view host, std::string_view origin, bool loopback_only,
                        const std::vector<std::string>& allowed_origins);

enum class token_verdict { right, missing, wrong, wrong_too_often };

class gatekeeper {
 public:
  gatekeeper(boost::asio::io_context& io, std::vector<std::string> tokens)
      : io_(io), tokens_(std::move(tokens)) {}

  /// An address that keeps guessing waits for every verdict. A right token waits too, or else a guesser
  /// could take silence for "wrong"; but it is never turned away.
  void check(const boost::asio::ip::address& from, std::string_view token,
             std::function<void(token_verdict)> then);

 private:
  struct suspect {
    int failures{};
    steady_time forgiven_at;
  };

  boost::asio::io_context& io_;
  std::vector<std::string> tokens_;
  std::map<boost::asio::ip::address, suspect> suspects_;
};

} // namespace holdfast
