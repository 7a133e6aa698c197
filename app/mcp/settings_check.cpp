#include "app/mcp/settings_check.hpp"

#include "app/mcp/oauth/urls.hpp"
#include "messages/text.hpp"

namespace holdfast {

std::optional<std::string> find_mcp_settings_error(const mcp_server_settings& server) {
  const auto& url = server.url.value;
  if (server.command.empty() == url.empty()) return "it needs either a command or a url";
  if (!url.empty() && !lowercase(url).starts_with("http")) return "its url must be http or https";
  if (!url.empty() && !server.transport.empty() && server.transport != "streamable-http" &&
      server.transport != "http")
    return fmt::format(R"(the transport "{}" is not supported; use "streamable-http")", server.transport);
  if (server.auth != mcp_auth::oauth) return std::nullopt;
  if (!is_https_url(url) && !is_loopback_url(url))
    return R"(auth: "oauth" requires an https url, or a loopback one)";
  if (server.oauth.identity != mcp_oauth_identity::shared)
    return R"(oauth.identity "per-requester" is not supported)";
  if (server.oauth.client_id.empty() && !server.oauth.client_secret.value.empty())
    return "oauth.clientSecret requires oauth.clientId";
  return std::nullopt;
}

} // namespace holdfast
