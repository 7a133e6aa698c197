// `holdfast mcp login` and `holdfast mcp logout`.
#include <iostream>

#include "app/cli/local_state.hpp"
#include "app/cli/output.hpp"
#include "app/io/shell_word.hpp"
#include "app/mcp/oauth/discovery.hpp"
#include "app/mcp/oauth/redirect_receiver.hpp"
#include "app/mcp/oauth/registration.hpp"
#include "app/mcp/oauth/token_endpoint.hpp"
#include "app/mcp/oauth/token_store.hpp"
#include "app/mcp/settings_check.hpp"
#include "config/settings.hpp"

namespace holdfast {

namespace {

const mcp_server_settings& get_oauth_server(invocation& call, const std::string& name) {
  const auto& servers = call.config().mcp.servers;
  const auto found = servers.find(name);
  if (found == servers.end())
    throw command_failure(fmt::format("mcp.servers has no server named \"{}\"", name));
  if (found->second.auth != mcp_auth::oauth)
    throw command_failure(fmt::format(R"(mcp.servers.{} does not use OAuth: set auth: "oauth" for it)", name),
                          exit_status::bad_config);
  if (const auto reason = find_mcp_settings_error(found->second))
    throw command_failure(fmt::format("mcp.servers.{} is invalid: {}", name, *reason),
                          exit_status::bad_config);
  return found->second;
}

void notify_gateway(invocation& call, const std::string& name) {
  try {
    auto* gateway = call.running_gateway();
    if (!gateway) return;
    // A gateway that does not run this server has no tokens to replace.
    if (auto response = gateway->call("mcp.reconnect", {{"name", name}});
        !response && response.error().code != error_code::not_found)
      or_fail(std::move(response));
  } catch (const command_failure& cause) {
    throw command_failure(fmt::format(
        "the token file is updated, but the gateway was not notified, so restart it: {}", cause.what()));
  }
}

std::string choose_scope(const invocation& call, const mcp_oauth_settings& settings,
                         const oauth_discovery& discovery, const std::string& previous_scope) {
  auto scope = merge_scopes({settings.scope.empty() ? discovery.scope : settings.scope, call.text("scope"),
                             call.has("scope") ? previous_scope : ""});
  // OpenID providers issue a refresh token only with this scope.
  if (!scope.empty() &&
      std::ranges::contains(list_at(discovery.metadata, "scopes_supported"), json::value("offline_access")))
    return merge_scopes({scope, "offline_access"});
  return scope;
}

void run_mcp_login(invocation& call) {
  const auto name = call.text("name");
  const auto timeout = call.time_span("timeout", 10min);
  const oauth_token_store store{local_state(call).state, name};
  const auto& server = get_oauth_server(call, name);
  oauth_redirect_receiver receiver;
  const auto redirect_url = or_fail(receiver.listen(server.oauth.redirect_url));
  const auto discovery = or_fail(discover_authorization_server(server));

  oauth_credentials client{.server_url = server.url.value,
                           .resource = discovery.resource,
                           .issuer = text_at(discovery.metadata, "issuer"),
                           .token_endpoint = text_at(discovery.metadata, "token_endpoint"),
                           .revocation_endpoint = text_at(discovery.metadata, "revocation_endpoint")};
  const auto previous = store.load().value_or(oauth_credentials{});
  const bool is_same_issuer = previous.issuer == client.issuer;
  if (!is_same_issuer && !previous.client_id.empty() && previous.client_id == server.oauth.client_id)
    throw command_failure(
        fmt::format("oauth.clientId is registered with {}, but the server now names {}; if that is "
                    "expected, run `holdfast mcp logout {}` first",
                    previous.issuer, client.issuer, shell_word(name)));
  client.requested_scope =
      choose_scope(call, server.oauth, discovery, is_same_issuer ? previous.requested_scope : "");
  client = or_fail(assign_oauth_client(client, server.oauth, discovery.metadata, redirect_url));

  const auto request = make_authorization_request(client, discovery.metadata, redirect_url);
  std::cerr << "Open this URL in a browser:\n\n"
            << printable(request.url)
            << "\n\nIf the browser runs on another machine, its last page fails to load. Paste that page's "
               "URL here.\n";
  auto grant = or_fail(make_code_grant(request, or_fail(receiver.wait_for_response(request, timeout))));
  const auto credentials = or_fail(request_tokens(client, server.oauth, std::move(grant)));
  {
    const auto lock = or_fail(store.acquire_lock());
    or_fail(store.save(credentials));
  }
  notify_gateway(call, name);
  call.show({{"name", name}, {"issuer", credentials.issuer}, {"scope", credentials.requested_scope}},
            [&] { print_line(fmt::format("Logged in to {}.", name)); });
}

/// Also works for a server that is no longer in the config.
void run_mcp_logout(invocation& call) {
  const auto name = call.text("name");
  const oauth_token_store store{local_state(call).state, name};
  const auto& servers = call.config().mcp.servers;
  const auto settings = servers.contains(name) ? servers.at(name).oauth : mcp_oauth_settings{};
  oauth_credentials credentials;
  {
    const auto lock = or_fail(store.acquire_lock());
    credentials = store.load().value_or(oauth_credentials{});
    if (!or_fail(store.erase()))
      throw command_failure(fmt::format("no OAuth token is stored for \"{}\"", name));
  }
  bool is_revoked = false;
  if (!credentials.revocation_endpoint.empty() && !credentials.access_token.empty()) {
    const auto revocation = revoke_tokens(credentials, settings);
    is_revoked = revocation.has_value();
    if (!revocation)
      std::cerr << "The tokens are deleted, but not revoked: " << printable(revocation.error().message)
                << '\n';
  }
  notify_gateway(call, name);
  call.show({{"name", name}, {"revoked", is_revoked}},
            [&] { print_line(fmt::format("Logged out of {}.", name)); });
}

} // namespace

void add_mcp_commands(command_list& commands) {
  commands.push_back({.words = "mcp", .summary = "Log in to MCP servers that use OAuth"});
  commands.push_back(
      {.words = "mcp login",
       .summary = "Authorize Holdfast in a browser, and store the tokens",
       .arguments = {{"name", "The server's key in mcp.servers"}},
       .options = {{"scope", "SCOPES", "Space-separated scopes to add to those of the last login"},
                   {"timeout", "DURATION", "How long to wait for the browser (default: 10m)"}},
       .run = run_mcp_login});
  commands.push_back({.words = "mcp logout",
                      .summary = "Delete and revoke a server's tokens",
                      .arguments = {{"name", "The server's key in mcp.servers"}},
                      .run = run_mcp_logout});
}

} // namespace holdfast
