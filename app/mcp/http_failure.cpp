#include "app/mcp/http_failure.hpp"

#include "app/io/json_fields.hpp"
#include "app/mcp/oauth/challenge.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

bool has_authorization_header(const mcp_server_settings& server) {
  return std::ranges::any_of(server.headers,
                             [](const auto& header) { return lowercase(header.first) == "authorization"; });
}

} // namespace

mcp_failure classify_http_failure(const http_outcome& outcome, const mcp_server_settings& server,
                                  bool has_session) {
  if (!outcome)
    return {outcome.error().maybe_sent ? request_fate::unknown : request_fate::not_run,
            outcome.error().message};
  if (outcome->ok()) return {request_fate::unknown, "its response held no answer"};
  const int status = outcome->status;
  const auto body = parse_json(valid_utf8(outcome->body)).value_or(nullptr);
  const auto detail = text_at(body, "error.message");
  mcp_failure cause{status < 500 ? request_fate::not_run : request_fate::unknown,
                    fmt::format("it answered HTTP {}{}{}", status, detail.empty() ? "" : ": ", detail),
                    value_at(body, "error")};
  const auto challenge = parse_bearer_challenge(outcome->head);
  const bool uses_oauth = server.auth == mcp_auth::oauth;
  // The protocol says 404 for a session that the server does not know. Many servers say 400.
  if (has_session && (status == 404 || (status == 400 && lowercase(outcome->body).contains("session")))) {
    cause.fate = request_fate::session_gone;
  } else if (status == 401 && (uses_oauth || (challenge && !has_authorization_header(server)))) {
    cause.fate = request_fate::unauthorized;
  } else if (status == 403 && uses_oauth && challenge && challenge->error_name == "insufficient_scope") {
    cause.fate = request_fate::unauthorized;
    cause.message = "it answered HTTP 403: insufficient_scope";
    cause.required_scope = challenge->scope;
  }
  return cause;
}

} // namespace holdfast
