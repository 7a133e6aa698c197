#include "app/mcp/oauth/discovery.hpp"

#include "app/io/json_fields.hpp"
#include "app/mcp/oauth/blocking_http.hpp"
#include "app/mcp/oauth/challenge.hpp"
#include "app/mcp/oauth/urls.hpp"
#include "app/mcp/protocol.hpp"
#include "app/mcp/request_headers.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// A remote server must not direct requests to this machine.
result<done> validate_endpoint(std::string_view label, const std::string& url,
                               const std::string& server_url) {
  if (is_loopback_url(url) ? is_loopback_url(server_url) : is_https_url(url)) return done{};
  return failure(error_code::invalid, fmt::format("the {} \"{}\" is not a remote https URL", label, url));
}

/// Sends a request without a token, to read the challenge in its HTTP 401.
result<bearer_challenge> fetch_challenge(const mcp_server_settings& server) {
  const json::value probe = json::object{{"jsonrpc", "2.0"},
                                         {"id", 1},
                                         {"method", "server/discover"},
                                         {"params", json::object{{"_meta", make_mcp_request_meta()}}}};
  outgoing_request request{.method = "POST", .url = server.url.value};
  request.body = json::serialize(probe);
  request.headers = make_standard_mcp_headers(probe);
  request.headers.emplace_back("Content-Type", "application/json");
  request.headers.emplace_back("Accept", "application/json, text/event-stream");
  for (const auto& [name, value] : server.headers)
    if (lowercase(name) != "authorization") request.headers.emplace_back(name, value.value);
  auto response = send_oauth_request(request);
  // The config drops a trailing slash, which some servers require.
  if (response && (response->status == 404 || response->status / 100 == 3) && !request.url.contains('?')) {
    request.url += '/';
    response = send_oauth_request(request);
  }
  return response.transform([](const incoming_response& received) {
    return parse_bearer_challenge(received.head).value_or(bearer_challenge{});
  });
}

/// The first JSON object at one of `urls`, or `not_found`.
result<json::value> fetch_metadata(const std::vector<std::string>& urls, const std::string& server_url) {
  for (const auto& url : urls) {
    if (const auto valid = validate_endpoint("metadata URL", url, server_url); !valid)
      return std::unexpected{valid.error()};
    outgoing_request request{.url = url};
    request.headers.emplace_back("Accept", "application/json");
    const auto response = send_oauth_request(std::move(request));
    if (!response) return std::unexpected{response.error()};
    if (response->status >= 500)
      return failure(error_code::unavailable, fmt::format("{} answered HTTP {}", url, response->status));
    if (auto body = parse_json(response->body); response->ok() && body && body->is_object()) return body;
  }
  return failure(error_code::not_found,
                 fmt::format("there is no OAuth metadata at {}", fmt::join(urls, " or ")));
}

std::vector<std::string> list_resource_metadata_urls(const bearer_challenge& challenge,
                                                     const std::string& server_url) {
  if (!challenge.resource_metadata_url.empty()) return {challenge.resource_metadata_url};
  const auto root_url = get_url_origin(server_url) + "/.well-known/oauth-protected-resource";
  const auto path = get_url_path(server_url);
  if (path.empty()) return {root_url};
  return {root_url + path, root_url};
}

std::string join_scopes(const json::array& scopes) {
  std::vector<std::string_view> names;
  for (const auto& name : scopes)
    if (name.is_string()) names.emplace_back(name.get_string());
  return fmt::format("{}", fmt::join(names, " "));
}

} // namespace

std::vector<std::string> list_issuer_metadata_urls(const std::string& issuer) {
  const auto origin = get_url_origin(issuer);
  const auto path = get_url_path(issuer);
  std::vector urls{origin + "/.well-known/oauth-authorization-server" + path,
                   origin + "/.well-known/openid-configuration" + path};
  if (!path.empty()) urls.push_back(origin + path + "/.well-known/openid-configuration");
  return urls;
}

bool is_resource_of_server(const std::string& resource, const std::string& server_url) {
  return get_url_origin(resource) == get_url_origin(server_url) &&
         (get_url_path(server_url) + '/').starts_with(get_url_path(resource) + '/');
}

result<done> validate_issuer_metadata(const json::value& metadata, const std::string& issuer,
                                      const std::string& server_url) {
  if (text_at(metadata, "issuer") != issuer)
    return failure(error_code::invalid, fmt::format(R"(the metadata of "{}" names another issuer, "{}")",
                                                    issuer, text_at(metadata, "issuer")));
  if (!std::ranges::contains(list_at(metadata, "code_challenge_methods_supported"), json::value("S256")))
    return failure(error_code::invalid,
                   fmt::format("the authorization server {} does not support PKCE with S256", issuer));
  for (const std::string_view key :
       {"authorization_endpoint", "token_endpoint", "registration_endpoint", "revocation_endpoint"}) {
    const auto url = text_at(metadata, key);
    if (url.empty() && (key == "registration_endpoint" || key == "revocation_endpoint")) continue;
    if (auto valid = validate_endpoint(key, url, server_url); !valid) return valid;
  }
  return done{};
}

result<oauth_discovery> discover_authorization_server(const mcp_server_settings& server) {
  const auto& server_url = server.url.value;
  const auto challenge = fetch_challenge(server);
  if (!challenge) return std::unexpected{challenge.error()};
  const auto resource_metadata =
      fetch_metadata(list_resource_metadata_urls(*challenge, server_url), server_url);
  if (!resource_metadata &&
      (resource_metadata.error().code != error_code::not_found || !challenge->resource_metadata_url.empty()))
    return std::unexpected{resource_metadata.error()};

  // Revision 2025-03-26 has no resource metadata: the server's origin is its authorization server.
  auto issuer = get_url_origin(server_url);
  oauth_discovery discovery{.resource = issuer + get_url_path(server_url), .scope = challenge->scope};
  if (resource_metadata) {
    discovery.resource = text_at(*resource_metadata, "resource");
    if (!is_resource_of_server(discovery.resource, server_url))
      return failure(error_code::invalid, fmt::format("the server's metadata is for another resource, \"{}\"",
                                                      discovery.resource));
    const auto& issuers = list_at(*resource_metadata, "authorization_servers");
    if (issuers.empty() || !issuers.front().is_string())
      return failure(error_code::invalid, "the server's metadata has no authorization_servers");
    issuer = issuers.front().get_string();
    if (discovery.scope.empty())
      discovery.scope = join_scopes(list_at(*resource_metadata, "scopes_supported"));
  }
  auto metadata = fetch_metadata(list_issuer_metadata_urls(issuer), server_url);
  if (!metadata) return std::unexpected{metadata.error()};
  if (!resource_metadata && text_at(*metadata, "issuer") == issuer + '/') issuer += '/';
  discovery.metadata = std::move(*metadata);
  return validate_issuer_metadata(discovery.metadata, issuer, server_url).transform([&](done) {
    return std::move(discovery);
  });
}

} // namespace holdfast
