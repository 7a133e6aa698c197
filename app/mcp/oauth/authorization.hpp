// The authorization code request with PKCE, and the validation of its response.
#pragma once

#include "app/mcp/oauth/credentials.hpp"
#include "app/mcp/oauth/urls.hpp"

namespace holdfast {

struct authorization_request {
  /// For the user's browser.
  std::string url;
  std::string redirect_url;
  std::string state;
  std::string code_verifier;
  std::string issuer;
  bool requires_issuer_parameter{};
};

/// `metadata` is the authorization server's.
authorization_request make_authorization_request(const oauth_credentials& client, const json::value& metadata,
                                                 const std::string& redirect_url);

bool has_matching_state(const authorization_request& request, const form_fields& response);

/// Validates the query of the redirect, and returns the fields of the token request.
result<form_fields> make_code_grant(const authorization_request& request, form_fields response);

/// The union of space-separated lists.
std::string merge_scopes(const std::vector<std::string>& scope_lists);

} // namespace holdfast
