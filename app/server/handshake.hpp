// The `connect` request, but for its token.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/gateway/methods.hpp"

namespace holdfast {

inline constexpr int protocol_version = 4;

struct client_identity {
  std::string id;
  std::string display_name;
  std::string mode;
  std::string platform;
  std::string device_family;
};
BOOST_DESCRIBE_STRUCT(client_identity, (), (id, display_name, mode, platform, device_family))

struct device_proof {
  std::string id;
  std::string public_key;
  std::string signature;
  wall_time signed_at;
  std::string nonce;
};
BOOST_DESCRIBE_STRUCT(device_proof, (), (id, public_key, signature, signed_at, nonce))

struct connect_auth {
  std::string token;
};
BOOST_DESCRIBE_STRUCT(connect_auth, (), (token))

struct connect_params {
  int min_protocol{};
  int max_protocol{};
  client_identity client;
  std::string role = "operator";
  std::optional<std::vector<std::string>> scopes;
  std::vector<std::string> caps;
  connect_auth auth;
  std::optional<device_proof> device;
};
BOOST_DESCRIBE_STRUCT(connect_params, (),
                      (min_protocol, max_protocol, client, role, scopes, caps, auth, device))

struct connect_refusal {
  /// For `details.code`.
  std::string code;
  std::string message;
};

/// Checks the version, the role and, if one is sent, the device's signature over this challenge's `nonce`.
std::optional<connect_refusal> check_connect(const connect_params& params, std::string_view nonce,
                                             wall_time now);

std::string scope_name(scope which);

/// The token's holder gets the scopes that it asks for, and all if it names none.
std::vector<scope> granted_scopes(const connect_params& params);
bool scopes_allow(const std::vector<scope>& granted, scope needed);

} // namespace holdfast
