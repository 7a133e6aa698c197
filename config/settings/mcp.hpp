#pragma once

#include "config/settings/values.hpp"

namespace holdfast {

/// Patterns for the server's own names of its tools.
struct mcp_tool_filter {
  /// If not empty, nothing else is offered.
  std::vector<std::string> include;
  std::vector<std::string> exclude;
};
BOOST_DESCRIBE_STRUCT(mcp_tool_filter, (), (include, exclude))

BOOST_DEFINE_ENUM_CLASS(mcp_auth, none, oauth)

/// `per_requester` is parsed only to be rejected: ignoring it would share one account among all senders.
BOOST_DEFINE_ENUM_CLASS(mcp_oauth_identity, shared, per_requester)

struct mcp_oauth_settings {
  mcp_oauth_identity identity{};
  /// Space-separated. If empty, the scopes that the server advertises are requested.
  std::string scope;
  /// Not a `url_setting`, which drops a trailing slash: authorization servers compare it exactly.
  std::string redirect_url;
  std::string client_metadata_url;
  std::string client_id;
  secret client_secret;
};
BOOST_DESCRIBE_STRUCT(mcp_oauth_settings, (),
                      (identity, scope, redirect_url, client_metadata_url, client_id, client_secret))

struct mcp_server_settings {
  bool enabled = true;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, secret> env;
  std::optional<path_setting> cwd;
  url_setting url;
  std::string transport;
  std::map<std::string, secret> headers;
  mcp_auth auth{};
  mcp_oauth_settings oauth;
  /// From the start until the tools are listed.
  bounded<1> connection_timeout_ms{30'000};
  bounded<1> request_timeout_ms{60'000};
  mcp_tool_filter tool_filter;
  /// A tool is replay-safe if the server says that it is read-only.
  bool trust_read_only_hints{};
  /// Patterns for tools that are replay-safe whatever the server says.
  std::vector<std::string> replay_safe;
};
BOOST_DESCRIBE_STRUCT(mcp_server_settings, (),
                      (enabled, command, args, env, cwd, url, transport, headers, auth, oauth,
                       connection_timeout_ms, request_timeout_ms, tool_filter, trust_read_only_hints,
                       replay_safe))

struct mcp_settings {
  std::map<std::string, mcp_server_settings> servers;
};
BOOST_DESCRIBE_STRUCT(mcp_settings, (), (servers))

} // namespace holdfast
