#pragma once

#include "messages/json.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(oauth_client_authentication, none, client_secret_basic, client_secret_post)

/// The result of one login.
struct oauth_credentials {
  /// The configured `url` at the time of the login. The tokens are sent to no other.
  std::string server_url;
  std::string resource;
  std::string issuer;
  std::string token_endpoint;
  std::string revocation_endpoint;
  std::string client_id;
  /// Only from dynamic registration. A configured secret is not copied.
  std::string client_secret;
  oauth_client_authentication client_authentication{};
  std::string requested_scope;
  /// Empty once the authorization server has rejected the refresh token.
  std::string access_token;
  std::string refresh_token;
  /// Shortly before the access token expires.
  std::optional<wall_time> refresh_at;

  bool is_refresh_due(wall_time now) const {
    return !refresh_token.empty() && refresh_at && *refresh_at <= now;
  }
};
BOOST_DESCRIBE_STRUCT(oauth_credentials, (),
                      (server_url, resource, issuer, token_endpoint, revocation_endpoint, client_id,
                       client_secret, client_authentication, requested_scope, access_token, refresh_token,
                       refresh_at))

} // namespace holdfast
