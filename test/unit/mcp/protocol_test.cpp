#include "app/mcp/protocol.hpp"

#include <gmock/gmock.h>

#include "app/mcp/request_headers.hpp"

namespace holdfast {
namespace {

std::vector<std::string> format_headers(const std::vector<http_header>& headers) {
  std::vector<std::string> lines;
  lines.reserve(headers.size());
  for (const auto& [name, value] : headers) lines.push_back(fmt::format("{}: {}", name, value));
  return lines;
}

TEST(mcp_pagination, empty_cursor_continues_only_in_stateless_revision) {
  EXPECT_TRUE(has_next_mcp_page(stateless_mcp_version, nullptr, ""));
  EXPECT_FALSE(has_next_mcp_page(stateless_mcp_version, "", ""));
  EXPECT_FALSE(has_next_mcp_page(stateless_mcp_version, "a", nullptr));
  EXPECT_FALSE(has_next_mcp_page("2025-11-25", nullptr, ""));
  EXPECT_TRUE(has_next_mcp_page("2025-11-25", nullptr, "a"));
}

TEST(mcp_headers, mirror_only_stateless_requests) {
  auto message = json::parse(R"({"method":"tools/call","params":{"name":"Hello, 世界"}})");
  EXPECT_THAT(make_standard_mcp_headers(message), testing::IsEmpty());
  message.at("params").as_object()["_meta"] = make_mcp_request_meta();
  EXPECT_THAT(format_headers(make_standard_mcp_headers(message)),
              testing::ElementsAre("MCP-Protocol-Version: 2026-07-28", "Mcp-Method: tools/call",
                                   "Mcp-Name: =?base64?SGVsbG8sIOS4lueVjA==?="));
}

TEST(mcp_headers, encode_parameter_values) {
  const auto parameters = find_header_parameters(json::parse(R"({"properties":{"a.b":{"properties":{
    "x-mcp-header":{"type":["string","null"],"x-mcp-header":"Value"}},"default":{"x-mcp-header":1}}}})")
                                                     .as_object());
  ASSERT_FALSE(find_header_parameters(json::parse(R"({"x-mcp-header":"Root","type":"string"})").as_object()));
  ASSERT_TRUE(parameters) << parameters.error().message;
  const std::pair<std::string_view, std::string> cases[] = {
      {R"("us-west1")", "us-west1"},
      {R"(" padded ")", "=?base64?IHBhZGRlZCA=?="},
      {R"("line1\nline2")", "=?base64?bGluZTEKbGluZTI=?="},
      {R"("=?base64?literal?=")", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="},
      {R"("")", R"(=?base64??=)"},
      {"-7", "-7"},
      {"42.0", "42"},
      {"true", "true"}};
  const auto make_lines = [&](std::string_view value) {
    return format_headers(make_parameter_headers(
        *parameters, json::parse(fmt::format(R"({{"a.b":{{"x-mcp-header":{}}}}})", value))));
  };
  for (const auto& [value, expected] : cases)
    EXPECT_THAT(make_lines(value), testing::ElementsAre("Mcp-Param-Value: " + expected));
  EXPECT_THAT(make_lines("null"), testing::IsEmpty());
  EXPECT_THAT(make_parameter_headers(*parameters, json::object{}), testing::IsEmpty());
}

TEST(mcp_headers, reject_invalid_annotations) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {R"({"a":{"type":"string","x-mcp-header":""}})", "valid header name"},
      {R"({"a":{"type":"string","x-mcp-header":"A\r\nB"}})", "valid header name"},
      {R"({"a":{"type":"number","x-mcp-header":"A"}})", "string, integer or boolean"},
      {R"({"a":{"items":{"type":"string","x-mcp-header":"A"}}})", "`properties` alone"},
      {R"({"a":{"anyOf":[{"properties":{"b":{"type":"string","x-mcp-header":"A"}}}]}})",
       "`properties` alone"},
      {R"({"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}})", "twice"}};
  for (const auto& [properties, expected] : cases) {
    const auto parameters = find_header_parameters({{"properties", json::parse(properties)}});
    ASSERT_FALSE(parameters) << properties;
    EXPECT_THAT(parameters.error().message, testing::HasSubstr(expected));
  }
}

} // namespace
} // namespace holdfast
