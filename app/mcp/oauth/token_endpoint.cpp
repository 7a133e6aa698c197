#include "app/mcp/oauth/token_endpoint.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "app/io/crypto.hpp"
#include "app/io/json_fields.hpp"
#include "app/mcp/oauth/blocking_http.hpp"
#include "app/net/url.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration max_refresh_margin = 1min;
constexpr std::int64_t max_token_lifetime_seconds = 365 * 24 * 3600;
constexpr std::string_view permanent_grant_errors[] = {"invalid_grant",       "invalid_client",
                                                       "unauthorized_client", "unsupported_grant_type",
                                                       "invalid_scope",       "invalid_target"};

/// Returns the body of a successful response.
result<json::value> post_client_form(const std::string& endpoint, const oauth_credentials& credentials,
                                     const mcp_oauth_settings& settings, form_fields fields) {
  const auto& client_secret =
      settings.client_id == credentials.client_id ? settings.client_secret.value : credentials.client_secret;
  outgoing_request request{.method = "POST", .url = endpoint};
  request.headers = {{"Content-Type", "application/x-www-form-urlencoded"}, {"Accept", "application/json"}};
  fields["client_id"] = credentials.client_id;
  if (credentials.client_authentication == oauth_client_authentication::client_secret_post)
    fields["client_secret"] = client_secret;
  if (credentials.client_authentication == oauth_client_authentication::client_secret_basic)
    request.headers.emplace_back(
        "Authorization",
        "Basic " + to_base64(percent_encoded(credentials.client_id) + ':' + percent_encoded(client_secret)));
  request.body = encode_form(fields);
  auto response = send_oauth_request(std::move(request));
  if (!response) return std::unexpected{response.error()};
  auto body = parse_json(response->body).value_or(nullptr);
  // Some servers report an error with HTTP 200.
  if (response->ok() && value_at(body, "error").is_null()) return body;
  for (const auto& value :
       {client_secret, credentials.access_token, credentials.refresh_token, fields["code"]})
    response->body = redact_secret(std::move(response->body), value);
  const bool is_permanent =
      response->status < 500 && std::ranges::contains(permanent_grant_errors, text_at(body, "error"));
  return failure(is_permanent ? error_code::invalid : error_code::unavailable,
                 describe_oauth_error(*response));
}

} // namespace

result<oauth_credentials> request_tokens(oauth_credentials credentials, const mcp_oauth_settings& settings,
                                         form_fields grant) {
  grant["resource"] = credentials.resource;
  const auto requested_at = wall_now();
  const auto body = post_client_form(credentials.token_endpoint, credentials, settings, std::move(grant));
  if (!body) return std::unexpected{body.error()};
  credentials.access_token = text_at(*body, "access_token");
  if (credentials.access_token.empty())
    return failure(error_code::unavailable, "the token response has no access_token");
  if (const auto type = lowercase(text_at(*body, "token_type")); !type.empty() && type != "bearer")
    return failure(error_code::invalid, fmt::format("the token_type \"{}\" is not supported", type));
  // A server that does not rotate the refresh token omits it.
  if (auto rotated = text_at(*body, "refresh_token"); !rotated.empty())
    credentials.refresh_token = std::move(rotated);
  credentials.refresh_at.reset();
  if (const auto seconds = number_at(*body, "expires_in"); seconds > 0) {
    const duration lifetime = std::chrono::seconds{std::min(seconds, max_token_lifetime_seconds)};
    credentials.refresh_at = requested_at + lifetime - std::min(lifetime / 10, max_refresh_margin);
  }
  return credentials;
}

result<done> revoke_tokens(const oauth_credentials& credentials, const mcp_oauth_settings& settings) {
  // RFC 7009: revoking the refresh token also revokes the access tokens of its grant.
  const bool has_refresh_token = !credentials.refresh_token.empty();
  return post_client_form(
             credentials.revocation_endpoint, credentials, settings,
             {{"token", has_refresh_token ? credentials.refresh_token : credentials.access_token},
              {"token_type_hint", has_refresh_token ? "refresh_token" : "access_token"}})
      .transform([](const json::value&) { return done{}; });
}

std::string describe_oauth_error(const incoming_response& response) {
  constexpr std::size_t max_field_bytes = 200;
  const auto body = parse_json(response.body).value_or(nullptr);
  auto message = fmt::format("the authorization server answered HTTP {}", response.status);
  for (const auto* key : {"error", "error_description"})
    if (const auto text = text_at(body, key); !text.empty())
      message.append(": ").append(first_bytes(text, max_field_bytes));
  return message;
}

std::string redact_secret(std::string text, const std::string& secret_value) {
  if (!secret_value.empty()) boost::algorithm::replace_all(text, secret_value, "[redacted]");
  return text;
}

} // namespace holdfast
