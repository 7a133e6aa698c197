#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

/// The parameters of `WWW-Authenticate: Bearer`. Each may be empty.
struct bearer_challenge {
  std::string resource_metadata_url;
  std::string scope;
  std::string error_name;
};

/// `response_head` holds all header lines, since a response may have several challenges.
std::optional<bearer_challenge> parse_bearer_challenge(std::string_view response_head);

} // namespace holdfast
