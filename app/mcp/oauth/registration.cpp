#include "app/mcp/oauth/registration.hpp"

#include "app/io/json_fields.hpp"
#include "app/mcp/oauth/blocking_http.hpp"
#include "app/mcp/oauth/token_endpoint.hpp"

namespace holdfast {

namespace {

bool supports_authentication(const json::value& metadata, oauth_client_authentication method) {
  const auto& methods = list_at(metadata, "token_endpoint_auth_methods_supported");
  return methods.empty() || std::ranges::contains(methods, json::value(name_of(method)));
}

oauth_client_authentication choose_secret_authentication(const json::value& metadata) {
  using enum oauth_client_authentication;
  return supports_authentication(metadata, client_secret_basic) ? client_secret_basic : client_secret_post;
}

result<oauth_credentials> register_client(oauth_credentials credentials, const json::value& metadata,
                                          const std::string& redirect_url) {
  using enum oauth_client_authentication;
  const auto requested_method =
      supports_authentication(metadata, none) ? none : choose_secret_authentication(metadata);
  json::object client{{"client_name", "Holdfast"},
                      {"application_type", "native"},
                      {"redirect_uris", json::array(1, json::value(redirect_url))},
                      {"grant_types", json::array{"authorization_code", "refresh_token"}},
                      {"response_types", json::array(1, json::value("code"))},
                      {"token_endpoint_auth_method", name_of(requested_method)}};
  if (!credentials.requested_scope.empty()) client["scope"] = credentials.requested_scope;
  outgoing_request request{.method = "POST", .url = text_at(metadata, "registration_endpoint")};
  request.headers = {{"Content-Type", "application/json"}, {"Accept", "application/json"}};
  request.body = json::serialize(client);
  const auto response = send_oauth_request(std::move(request));
  if (!response) return std::unexpected{response.error()};
  if (!response->ok())
    return failure(error_code::invalid, "the client registration failed: " + describe_oauth_error(*response));
  const auto body = parse_json(response->body).value_or(nullptr);
  credentials.client_id = text_at(body, "client_id");
  if (credentials.client_id.empty())
    return failure(error_code::invalid, "the registration response has no client_id");
  credentials.client_secret = text_at(body, "client_secret");
  if (!credentials.client_secret.empty())
    credentials.client_authentication =
        enum_named<oauth_client_authentication>(text_at(body, "token_endpoint_auth_method"))
            .value_or(choose_secret_authentication(metadata));
  return credentials;
}

} // namespace

result<oauth_credentials> assign_oauth_client(oauth_credentials credentials,
                                              const mcp_oauth_settings& settings, const json::value& metadata,
                                              const std::string& redirect_url) {
  if (!settings.client_id.empty()) {
    credentials.client_id = settings.client_id;
    if (!settings.client_secret.value.empty())
      credentials.client_authentication = choose_secret_authentication(metadata);
    return credentials;
  }
  if (!settings.client_metadata_url.empty() && flag_at(metadata, "client_id_metadata_document_supported")) {
    if (!is_https_url(settings.client_metadata_url) || get_url_path(settings.client_metadata_url).empty())
      return failure(error_code::invalid, "oauth.clientMetadataUrl must be an https URL with a path");
    credentials.client_id = settings.client_metadata_url;
    return credentials;
  }
  if (text_at(metadata, "registration_endpoint").empty())
    return failure(error_code::invalid,
                   fmt::format("{} has no dynamic client registration: register a client there, and set "
                               "oauth.clientId and oauth.redirectUrl",
                               credentials.issuer));
  return register_client(std::move(credentials), metadata, redirect_url);
}

} // namespace holdfast
