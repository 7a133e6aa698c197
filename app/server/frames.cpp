#include "app/server/frames.hpp"

#include "app/io/json_fields.hpp"
#include "app/server/limits.hpp"
#include "messages/text.hpp"

namespace holdfast {

std::string answer_tail(const std::string& payload) {
  return R"("ok":true,"payload":)" + payload;
}

std::string refusal_tail(const error& fault, json::object details) {
  const bool retryable = fault.code == error_code::restarting || fault.code == error_code::unavailable;
  json::object shape{{"code", retryable ? "UNAVAILABLE" : "INVALID_REQUEST"},
                     {"message", valid_utf8(fault.message)}};
  if (retryable) shape.insert({{"retryable", true}, {"retryAfterMs", 1000}});
  if (fault.code == error_code::restarting) details.emplace("reason", "gateway-restarting");
  if (fault.code == error_code::not_found) details.emplace("reason", "not-found");
  if (fault.code == error_code::conflict) details.emplace("reason", "conflict");
  if (!details.empty()) shape.emplace("details", std::move(details));
  return R"("ok":false,"error":)" + json::serialize(shape);
}

std::string event_head(std::string_view event, const json::value& payload) {
  return fmt::format(R"({{"type":"event","event":"{}","payload":{})", event, json::serialize(payload));
}

// The text before a comma becomes an object with one more brace only if the comma parts two of its members.
std::optional<std::string> leading_id(std::string_view start_of_frame) {
  constexpr int commas_tried = 8;
  const auto text = start_of_frame.substr(0, 2 * limits::request_id_bytes);
  auto comma = text.find(',');
  for (int tried = 0; tried < commas_tried && comma != std::string_view::npos; ++tried) {
    const auto members = parse_json(std::string{text.substr(0, comma)} + '}');
    if (members && value_at(*members, "id").is_string()) return json::serialize(members->at("id"));
    comma = text.find(',', comma + 1);
  }
  return std::nullopt;
}

} // namespace holdfast
