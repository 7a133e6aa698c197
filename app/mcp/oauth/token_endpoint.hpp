// Requests to an authorization server's token and revocation endpoints. They block.
#pragma once

#include "app/mcp/oauth/credentials.hpp"
#include "app/mcp/oauth/urls.hpp"
#include "app/net/http_client.hpp"
#include "config/settings/mcp.hpp"

namespace holdfast {

/// Returns `credentials` with new tokens. `invalid` if the server rejects the grant or the client for good.
result<oauth_credentials> request_tokens(oauth_credentials credentials, const mcp_oauth_settings& settings,
                                         form_fields grant);

result<done> revoke_tokens(const oauth_credentials& credentials, const mcp_oauth_settings& settings);

/// The status, and the `error` and `error_description` of the body.
std::string describe_oauth_error(const incoming_response& response);

std::string redact_secret(std::string text, const std::string& secret_value);

} // namespace holdfast
