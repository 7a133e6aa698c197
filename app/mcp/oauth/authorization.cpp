#include "app/mcp/oauth/authorization.hpp"

#include <ranges>
#include <set>

#include "app/io/crypto.hpp"
#include "app/io/json_fields.hpp"

namespace holdfast {

namespace {

std::string encode_base64_url(std::string_view bytes) {
  auto text = to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

} // namespace

authorization_request make_authorization_request(const oauth_credentials& client, const json::value& metadata,
                                                 const std::string& redirect_url) {
  authorization_request request{
      .url = text_at(metadata, "authorization_endpoint"),
      .redirect_url = redirect_url,
      .state = encode_base64_url(random_bytes(32)),
      .code_verifier = encode_base64_url(random_bytes(32)),
      .issuer = client.issuer,
      .requires_issuer_parameter = flag_at(metadata, "authorization_response_iss_parameter_supported")};
  request.url += request.url.contains('?') ? '&' : '?';
  request.url += encode_form({{"response_type", "code"},
                              {"client_id", client.client_id},
                              {"redirect_uri", redirect_url},
                              {"scope", client.requested_scope},
                              {"resource", client.resource},
                              {"state", request.state},
                              {"code_challenge", encode_base64_url(sha256(request.code_verifier))},
                              {"code_challenge_method", "S256"}});
  return request;
}

bool has_matching_state(const authorization_request& request, const form_fields& response) {
  const auto state = response.find("state");
  return state != response.end() && same_secret(state->second, request.state);
}

result<form_fields> make_code_grant(const authorization_request& request, form_fields response) {
  if (!has_matching_state(request, response))
    return failure(error_code::invalid, "the redirect URL does not have this login's state parameter");
  // RFC 9207: nothing else in a response from another issuer may be used or shown.
  if (response.contains("iss") ? response["iss"] != request.issuer : request.requires_issuer_parameter)
    return failure(error_code::invalid,
                   fmt::format("the redirect URL's iss parameter is not \"{}\"", request.issuer));
  if (response.contains("error")) {
    const auto& description = response["error_description"];
    return failure(error_code::invalid, fmt::format("the authorization failed: {}{}{}", response["error"],
                                                    description.empty() ? "" : ": ", description));
  }
  if (response["code"].empty()) return failure(error_code::invalid, "the redirect URL has no code parameter");
  return form_fields{{"grant_type", "authorization_code"},
                     {"code", response["code"]},
                     {"code_verifier", request.code_verifier},
                     {"redirect_uri", request.redirect_url}};
}

std::string merge_scopes(const std::vector<std::string>& scope_lists) {
  std::set<std::string_view> scopes;
  for (const auto& list : scope_lists)
    for (const auto name : list | std::views::split(' '))
      if (!name.empty()) scopes.emplace(name);
  return fmt::format("{}", fmt::join(scopes, " "));
}

} // namespace holdfast
