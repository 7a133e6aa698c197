#include "app/gateway/context.hpp"

#include <algorithm>

#include "messages/text.hpp"

namespace holdfast {

void method_table::insert(std::string name, method entry) {
  if (methods_.contains(name)) throw std::logic_error("the method " + name + " is defined twice");
  methods_.emplace(std::move(name), std::move(entry));
}

std::string_view web_request::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &web_headers::value_type::first);
  return found == headers.end() ? std::string_view{} : found->second;
}

web_response json_response(int status, const json::value& body) {
  return {.status = status, .body = json::serialize(body)};
}

web_response error_response(int status, std::string_view message) {
  const auto* type = status == 401   ? "unauthorized"
                     : status >= 500 ? "server_error"
                                     : "invalid_request_error";
  return json_response(status, {{"error", {{"message", valid_utf8(message)}, {"type", type}}}});
}

web_response retry_response(int status, std::string_view message, duration after) {
  auto response = error_response(status, message);
  response.headers.emplace_back("Retry-After", std::to_string(after / 1s));
  return response;
}

} // namespace holdfast
