#pragma once

#include <optional>
#include <string>

#include "app/cli/gateway_client.hpp"
#include "config/settings.hpp"

namespace holdfast {

/// From the settings, or else the token file. `not_found` if there is none yet.
result<std::string> find_token(const settings& config);

/// As `find_token`, but makes the token file if need be.
result<std::string> ensure_token(const settings& config);

/// A running gateway leaves its address and a key of its own in the state folder. So its owner's commands
/// reach it even when the config has a typo or another port by now, or takes the token from a variable that
/// they lack. Returns the key, which stays the same until `token` changes or the gateway stops for good.
result<std::string> publish_local_access(const state_paths& paths, const std::string& url,
                                         const std::string& token);
std::optional<gateway_address> find_local_access(const state_paths& paths);
void withdraw_local_access(const state_paths& paths);

} // namespace holdfast
