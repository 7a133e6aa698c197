#include "app/server/handshake.hpp"

#include <fmt/ranges.h>

#include "app/io/crypto.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration max_clock_skew = 2min;

std::optional<connect_refusal> check_device(const connect_params& params, std::string_view nonce,
                                            wall_time now) {
  const auto& device = *params.device;
  const auto key = from_base64(device.public_key).value_or("");
  if (to_hex(sha256(key)) != device.id)
    return {{"DEVICE_AUTH_DEVICE_ID_MISMATCH", "the device's id is not the digest of its key"}};
  if (device.nonce != nonce)
    return {{"DEVICE_AUTH_NONCE_MISMATCH", "the device signed another connection's challenge"}};
  if (device.signed_at < now - max_clock_skew || device.signed_at > now + max_clock_skew)
    return {{"DEVICE_AUTH_SIGNATURE_EXPIRED", "the device's signature is not recent"}};
  const auto scopes = params.scopes.value_or(std::vector<std::string>{});
  const auto claims = fmt::format("{}|{}|{}|{}|{}|{}|{}|{}", device.id, params.client.id, params.client.mode,
                                  params.role, fmt::join(scopes, ","),
                                  device.signed_at.time_since_epoch().count(), params.auth.token, nonce);
  const auto with_platform = fmt::format("v3|{}|{}|{}", claims, lowercase(trim(params.client.platform)),
                                         lowercase(trim(params.client.device_family)));
  const auto signature = from_base64(device.signature).value_or("");
  if (verify_ed25519(key, with_platform, signature) || verify_ed25519(key, "v2|" + claims, signature))
    return std::nullopt;
  return {{"DEVICE_AUTH_SIGNATURE_INVALID", "the device's signature does not match"}};
}

} // namespace

std::optional<connect_refusal> check_connect(const connect_params& params, std::string_view nonce,
                                             wall_time now) {
  if (params.min_protocol > protocol_version || params.max_protocol < protocol_version)
    return {{"PROTOCOL_MISMATCH",
             fmt::format("protocol mismatch: this gateway speaks version {}", protocol_version)}};
  if (params.role != "operator")
    return {{"ROLE_UNSUPPORTED", "this gateway serves only the role \"operator\""}};
  return params.device ? check_device(params, nonce, now) : std::nullopt;
}

std::string scope_name(scope which) {
  return fmt::format("operator.{}", name_of(which));
}

std::vector<scope> granted_scopes(const connect_params& params) {
  std::vector<scope> granted;
  for (const auto which : {scope::admin, scope::read, scope::write, scope::approvals})
    if (!params.scopes || std::ranges::count(*params.scopes, scope_name(which)) > 0) granted.push_back(which);
  return granted;
}

bool scopes_allow(const std::vector<scope>& granted, scope needed) {
  return std::ranges::any_of(granted, [&](scope held) {
    return held == needed || held == scope::admin || (held == scope::write && needed == scope::read);
  });
}

} // namespace holdfast
