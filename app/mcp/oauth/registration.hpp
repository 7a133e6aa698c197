#pragma once

#include "app/mcp/oauth/credentials.hpp"
#include "config/settings/mcp.hpp"

namespace holdfast {

/// Returns `credentials` with a client: the configured one, a client ID metadata document, or else a dynamic
/// registration. `metadata` is the authorization server's. Blocks.
result<oauth_credentials> assign_oauth_client(oauth_credentials credentials,
                                              const mcp_oauth_settings& settings, const json::value& metadata,
                                              const std::string& redirect_url);

} // namespace holdfast
