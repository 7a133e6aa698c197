#include "app/server/cors.hpp"

namespace holdfast {
namespace {

void answer_preflight(const web_request& request, const std::shared_ptr<web_exchange>& exchange) {
  web_response response{.content_type = "text/plain"};
  response.headers.emplace_back("Access-Control-Allow-Methods", "GET, POST");
  // A wildcard would not cover Authorization, and each client library adds headers of its own.
  response.headers.emplace_back("Access-Control-Allow-Headers",
                                request.header("access-control-request-headers"));
  response.headers.emplace_back("Access-Control-Max-Age", "600");
  exchange->respond(std::move(response));
}

} // namespace

route make_preflight_route(std::string path) {
  // Browsers send no credentials with a preflight.
  return {
      .method = "OPTIONS", .path = std::move(path), .access = route_access::open, .handle = answer_preflight};
}

web_headers make_cors_headers(std::string_view allowed_origin) {
  web_headers headers{{"Vary", "Origin"}};
  if (allowed_origin.empty()) return headers;
  headers.emplace_back("Access-Control-Allow-Origin", allowed_origin);
  headers.emplace_back("Access-Control-Expose-Headers", "Retry-After, x-should-retry");
  return headers;
}

} // namespace holdfast
