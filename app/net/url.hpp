#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

struct url_parts {
  std::string scheme;
  /// An IPv6 address has no brackets here.
  std::string host;
  /// The scheme's usual one if none is given.
  std::string port;
  /// As in a Host header.
  std::string authority;
  /// The path with its query.
  std::string target;
};

/// For http, https, ws and wss.
std::optional<url_parts> parse_url(const std::string& url);

/// Leaves only letters, digits and `-._~` as they are.
std::string percent_encoded(std::string_view text);

} // namespace holdfast
