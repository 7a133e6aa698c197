#include "app/server/request_rate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "app/server/limits.hpp"

namespace holdfast {

bool request_rate::admit(steady_time now) {
  const auto next = std::max(paid_until_, now) + (steady_time::duration{1s} / limits::requests_per_second);
  if (next > now + 1s) return false;
  paid_until_ = next;
  return true;
}

bool request_rates::admit(const boost::asio::ip::address& from, bool authorized, steady_time now) {
  if (sweep_at_ <= now) {
    sweep_at_ = now + 1s;
    std::erase_if(rates_, [now](const auto& item) { return item.second.is_rested(now); });
  }
  return rates_[{from, authorized}].admit(now);
}

std::string rate_refusal() {
  return fmt::format("a client may make at most {} requests a second; send it again shortly",
                     limits::requests_per_second);
}

} // namespace holdfast
