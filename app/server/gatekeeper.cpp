#include "app/server/gatekeeper.hpp"

#include <algorithm>
#include <memory>

#include <boost/asio/steady_timer.hpp>

#include "app/io/crypto.hpp"
#include "app/server/limits.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_suspects = 4096;

/// The host and port of an origin, or nothing.
std::string_view authority_of(std::string_view origin) {
  const auto scheme = origin.find("://");
  if (scheme == std::string_view::npos) return {};
  origin.remove_prefix(scheme + 3);
  return origin.substr(0, origin.find('/'));
}

std::string_view name_in(std::string_view authority) {
  if (authority.starts_with('[')) return authority.substr(1, authority.find(']') - 1);
  return authority.substr(0, authority.find(':'));
}

bool is_loopback(std::string_view name) {
  boost::system::error_code fault;
  return name == "localhost" || (boost::asio::ip::make_address(name, fault).is_loopback() && !fault);
}

} // namespace

result<done> check_site(std::string_view host, std::string_view origin, bool loopback_only,
                        const std::vector<std::string>& allowed_origins) {
  const auto our_name = lowercase(host);
  const auto their_site = lowercase(origin);
  bool known_host = !loopback_only || our_name.empty() || is_loopback(name_in(our_name));
  bool known_origin = their_site.empty() || (!our_name.empty() && authority_of(their_site) == our_name);
  for (const auto& listed : allowed_origins) {
    const auto site = lowercase(listed);
    known_host |= site == "*" || name_in(authority_of(site)) == name_in(our_name);
    known_origin |= site == "*" || site == their_site || site == their_site + '/';
  }
  if (known_host && known_origin) return done{};
  return failure(error_code::invalid,
                 fmt::format("this {} is not allowed; list its site in gateway.controlUi.allowedOrigins",
                             known_host ? "Origin" : "Host"));
}

void gatekeeper::check(const boost::asio::ip::address& from, std::string_view token,
                       std::function<void(token_verdict)> then) {
  if (token.empty()) return then(token_verdict::missing);
  const bool right =
      std::ranges::any_of(tokens_, [&](const std::string& known) { return same_secret(known, token); });
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(suspects_, [&](const auto& item) { return item.second.forgiven_at <= now; });
  // Once the table is full, all further addresses share one record.
  const auto key =
      suspects_.size() < max_suspects || suspects_.contains(from) ? from : boost::asio::ip::address{};
  const auto found = suspects_.find(key);
  const bool slowed = found != suspects_.end() && found->second.failures >= limits::wrong_tokens;
  if (!right) {
    auto& record = suspects_[key];
    record.forgiven_at = now + limits::wrong_token_window;
    if (!slowed && ++record.failures == limits::wrong_tokens)
      log_scope{"server"}.warn("{} keeps sending a wrong token, and is slowed down", from.to_string());
  }
  if (!slowed) return then(right ? token_verdict::right : token_verdict::wrong);
  auto delay = std::make_shared<boost::asio::steady_timer>(io_, limits::suspect_delay);
  delay->async_wait([delay, right, then = std::move(then)](auto) {
    then(right ? token_verdict::right : token_verdict::wrong_too_often);
  });
}

} // namespace holdfast
