// Finds an MCP server's authorization server, by RFC 9728 and RFC 8414 or OpenID Connect Discovery.
#pragma once

#include "config/settings/mcp.hpp"

namespace holdfast {

struct oauth_discovery {
  /// The RFC 8707 resource indicator.
  std::string resource;
  /// From the server's challenge, or else from its metadata.
  std::string scope;
  /// The authorization server's metadata. Its issuer, its endpoints and its PKCE support are validated.
  json::value metadata;
};

/// Blocks.
result<oauth_discovery> discover_authorization_server(const mcp_server_settings& server);

/// Where the metadata of `issuer` may be, in order of priority.
std::vector<std::string> list_issuer_metadata_urls(const std::string& issuer);

/// Whether a token for `resource` is meant for `server_url`.
bool is_resource_of_server(const std::string& resource, const std::string& server_url);

result<done> validate_issuer_metadata(const json::value& metadata, const std::string& issuer,
                                      const std::string& server_url);

} // namespace holdfast
