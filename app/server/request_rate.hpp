#pragma once

#include <map>
#include <string>
#include <utility>

#include <boost/asio/ip/address.hpp>

#include "messages/time.hpp"

namespace holdfast {

/// Admits `limits::requests_per_second`, and as many at once after a second's rest. A refusal costs nothing.
class request_rate {
 public:
  bool admit(steady_time now);
  bool is_rested(steady_time now) const { return paid_until_ <= now; }

 private:
  /// When the admitted requests would have ended, had they come evenly.
  steady_time paid_until_;
};

/// HTTP clients come and go, so they are counted by address. A proxy gives everyone the same one, so those
/// with the token are counted apart.
class request_rates {
 public:
  bool admit(const boost::asio::ip::address& from, bool authorized, steady_time now);
  std::size_t size() const { return rates_.size(); }

 private:
  std::map<std::pair<boost::asio::ip::address, bool>, request_rate> rates_;
  steady_time sweep_at_;
};

std::string rate_refusal();

} // namespace holdfast
