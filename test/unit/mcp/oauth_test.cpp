#include <gmock/gmock.h>

#include "app/mcp/oauth/authorization.hpp"
#include "app/mcp/oauth/challenge.hpp"
#include "app/mcp/oauth/discovery.hpp"

namespace holdfast {
namespace {

TEST(oauth_challenge, parses_only_bearer_parameters) {
  const auto challenge = parse_bearer_challenge(
      "WWW-Authenticate: Negotiate\r\n"
      R"(www-authenticate: Basic scope="basic", bearer error_description="no \"scope=x\", sorry",)"
      R"( error=insufficient_scope, scope = "a b",resource_metadata="https://mcp.test/m?a=1", DPoP scope="dpop")"
      "\r\n");
  ASSERT_TRUE(challenge);
  EXPECT_EQ(challenge->error_name, "insufficient_scope");
  EXPECT_EQ(challenge->scope, "a b");
  EXPECT_EQ(challenge->resource_metadata_url, "https://mcp.test/m?a=1");
  EXPECT_FALSE(parse_bearer_challenge("WWW-Authenticate: Basic realm=\"Bearer\"\r\n"));
  EXPECT_EQ(parse_bearer_challenge("WWW-Authenticate: Bearer scope=\"open")->scope, "open");
}

TEST(oauth_discovery, lists_metadata_urls_in_priority_order) {
  EXPECT_THAT(list_issuer_metadata_urls("https://auth.test/tenant"),
              testing::ElementsAre("https://auth.test/.well-known/oauth-authorization-server/tenant",
                                   "https://auth.test/.well-known/openid-configuration/tenant",
                                   "https://auth.test/tenant/.well-known/openid-configuration"));
  EXPECT_THAT(list_issuer_metadata_urls("https://auth.test/"),
              testing::ElementsAre("https://auth.test/.well-known/oauth-authorization-server",
                                   "https://auth.test/.well-known/openid-configuration"));
}

TEST(oauth_discovery, resource_must_contain_server_url) {
  for (const auto* resource : {"https://mcp.test/a/mcp", "https://MCP.test:443/a/", "https://mcp.test"})
    EXPECT_TRUE(is_resource_of_server(resource, "https://mcp.test/a/mcp?key=1")) << resource;
  for (const auto* resource :
       {"", "https://other.test", "http://mcp.test", "https://mcp.test:8443", "https://mcp.test/a/m"})
    EXPECT_FALSE(is_resource_of_server(resource, "https://mcp.test/a/mcp")) << resource;
}

TEST(oauth_discovery, rejects_unsafe_metadata) {
  const auto valid_metadata =
      json::parse(R"({"issuer":"https://auth.test","code_challenge_methods_supported":["S256"],
    "authorization_endpoint":"https://auth.test/a","token_endpoint":"https://auth.test/t"})");
  EXPECT_TRUE(validate_issuer_metadata(valid_metadata, "https://auth.test", "https://mcp.test"));
  const std::tuple<std::string_view, std::string_view, std::string_view> cases[] = {
      {"issuer", "https://auth.test/", "another issuer"},
      {"code_challenge_methods_supported", "", "PKCE"},
      {"token_endpoint", "http://auth.test/t", "token_endpoint"},
      {"token_endpoint", "", "token_endpoint"},
      {"registration_endpoint", "http://localhost/r", "registration_endpoint"},
      {"authorization_endpoint", "javascript:void(0)", "authorization_endpoint"}};
  for (const auto& [key, value, expected] : cases) {
    auto metadata = valid_metadata;
    metadata.as_object()[key] = value;
    const auto outcome = validate_issuer_metadata(metadata, "https://auth.test", "https://mcp.test");
    ASSERT_FALSE(outcome) << key;
    EXPECT_THAT(outcome.error().message, testing::HasSubstr(expected));
  }
}

TEST(oauth_authorization, validates_state_and_issuer_before_code) {
  const struct {
    std::string_view url;
    bool requires_issuer_parameter;
    std::string_view expected;
  } cases[] = {{"/?state=s&code=a%2Bb+c#fragment", false, "code a+b c"},
               {"/?state=s&code=c&iss=https%3A%2F%2Fauth.test", true, "code c"},
               {"/?state=s&code=c", true, "iss parameter"},
               {"/?state=s&code=c&iss=https://auth.test/", false, "iss parameter"},
               {"/?state=s&error=access_denied&iss=other", false, "iss parameter"},
               {"/?state=s&error=access_denied", false, "failed: access_denied"},
               {"/?state=other&code=c", false, "state parameter"},
               {"bare-code", false, "state parameter"},
               {"/?state=s&code", false, "no code"}};
  for (const auto& [url, requires_issuer_parameter, expected] : cases) {
    const authorization_request request{
        .state = "s", .issuer = "https://auth.test", .requires_issuer_parameter = requires_issuer_parameter};
    const auto grant = make_code_grant(request, parse_url_query(url));
    EXPECT_THAT(grant ? "code " + grant->at("code") : grant.error().message, testing::HasSubstr(expected))
        << url;
  }
}

} // namespace
} // namespace holdfast
