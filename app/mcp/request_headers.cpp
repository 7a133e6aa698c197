#include "app/mcp/request_headers.hpp"

#include <cmath>

#include "app/io/crypto.hpp"
#include "app/io/json_fields.hpp"
#include "app/mcp/protocol.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::string_view header_annotation = "x-mcp-header";
/// Schema keywords whose value is instance data, and those whose value maps names to schemas.
constexpr std::string_view data_keywords[] = {"const", "default", "enum", "examples"};
constexpr std::string_view map_keywords[] = {"properties", "patternProperties", "dependentSchemas", "$defs",
                                             "definitions"};

std::string encode_header_value(const std::string& text) {
  const bool is_printable = std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
  const bool looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
  // libcurl omits a header whose value is empty.
  if (is_printable && !looks_encoded && !text.empty() && trim(text) == text) return text;
  return fmt::format("=?base64?{}?=", to_base64(text));
}

std::string format_parameter(const json::value& value) {
  if (value.is_string()) return std::string{value.get_string()};
  // Boost.JSON would serialize 42.0 as 4.2E1.
  if (value.is_double() && std::trunc(value.get_double()) == value.get_double())
    return fmt::format("{:.0f}", value.get_double());
  return json::serialize(value);
}

bool is_header_token(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view{"!#$%&'*+-.^_`|~"}.contains(static_cast<char>(byte));
  });
}

bool is_header_type(const json::value& type) {
  if (const auto* types = type.if_array())
    return std::ranges::all_of(
        *types, [](const json::value& item) { return item == "null" || is_header_type(item); });
  return type == "string" || type == "integer" || type == "boolean";
}

struct header_annotation_site {
  const json::value* schema{};
  /// Absent if the schema is not reached through `properties` alone.
  std::optional<std::vector<std::string>> path;
};

void collect_annotations(const header_annotation_site& site, std::vector<header_annotation_site>& sites) {
  if (const auto* items = site.schema->if_array())
    for (const auto& item : *items) collect_annotations({&item}, sites);
  const auto* keywords = site.schema->if_object();
  if (!keywords) return;
  if (keywords->contains(header_annotation)) sites.push_back(site);
  for (const auto& member : *keywords) {
    const std::string_view keyword = member.key();
    if (std::ranges::contains(data_keywords, keyword)) continue;
    if (!std::ranges::contains(map_keywords, keyword) || !member.value().is_object()) {
      collect_annotations({&member.value()}, sites);
      continue;
    }
    for (const auto& property : member.value().get_object()) {
      auto path = keyword == "properties" ? site.path : std::nullopt;
      if (path) path->emplace_back(property.key());
      collect_annotations({&property.value(), std::move(path)}, sites);
    }
  }
}

} // namespace

std::vector<http_header> make_standard_mcp_headers(const json::value& message) {
  const auto* meta = value_at(message, "params._meta").if_object();
  if (!meta || !meta->contains(mcp_version_meta_key)) return {};
  const auto method = text_at(message, "method");
  std::vector<http_header> headers;
  headers.emplace_back("MCP-Protocol-Version", format_parameter(meta->at(mcp_version_meta_key)));
  headers.emplace_back("Mcp-Method", method);
  if (method == "tools/call")
    headers.emplace_back("Mcp-Name", encode_header_value(text_at(message, "params.name")));
  return headers;
}

result<std::vector<mcp_header_parameter>> find_header_parameters(const json::object& input_schema) {
  const json::value root = input_schema;
  std::vector<header_annotation_site> sites;
  collect_annotations({&root, std::vector<std::string>{}}, sites);
  std::vector<mcp_header_parameter> parameters;
  std::set<std::string> used_names;
  for (const auto& [schema, path] : sites) {
    const auto& annotation = value_at(*schema, header_annotation);
    const auto reject = [&](std::string_view reason) {
      return failure(error_code::invalid,
                     fmt::format("x-mcp-header {} {}", json::serialize(annotation), reason));
    };
    const auto name = text_at(*schema, header_annotation);
    if (!annotation.is_string() || !is_header_token(name)) return reject("is not a valid header name");
    if (!path || path->empty())
      return reject("is not on a property that is reached through `properties` alone");
    if (!is_header_type(value_at(*schema, "type"))) return reject("is not on a string, integer or boolean");
    if (!used_names.insert(lowercase(name)).second) return reject("is used twice");
    parameters.emplace_back("Mcp-Param-" + name, *path);
  }
  return parameters;
}

std::vector<http_header> make_parameter_headers(const std::vector<mcp_header_parameter>& parameters,
                                                const json::value& arguments) {
  std::vector<http_header> headers;
  for (const auto& [header_name, path] : parameters) {
    const auto* value = &arguments;
    for (const auto& name : path)
      value = value && value->is_object() ? value->get_object().if_contains(name) : nullptr;
    if (value && !value->is_null())
      headers.emplace_back(header_name, encode_header_value(format_parameter(*value)));
  }
  return headers;
}

} // namespace holdfast
