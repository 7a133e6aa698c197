#include "app/ui/sign_in_codes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "app/io/crypto.hpp"

namespace holdfast {

std::string sign_in_codes::issue(steady_time now) {
  if (open_.size() == capacity) open_.pop_front();
  open_.push_back({to_hex(random_bytes(16)), now + lifetime});
  return open_.back().code;
}

bool sign_in_codes::redeem(std::string_view code, steady_time now) {
  std::erase_if(open_, [&](const issued& known) { return known.expires_at <= now; });
  return std::erase_if(open_, [&](const issued& known) { return same_secret(known.code, code); }) > 0;
}

std::string sign_in_link(std::string_view gateway_url, std::string_view code) {
  if (gateway_url.ends_with('/')) gateway_url.remove_suffix(1);
  const bool socket_scheme = gateway_url.starts_with("ws");
  return fmt::format("{}{}/#code={}", socket_scheme ? "http" : "", gateway_url.substr(socket_scheme ? 2 : 0),
                     code);
}

} // namespace holdfast
