#include "actors/tools/argument_parser.hpp"

#include "actors/tools/schema_check.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// References can loop, and alternatives can multiply.
constexpr int max_schema_visits = 100'000;
constexpr int max_schema_nesting = 16;

using schema_list = std::vector<const json::object*>;

class string_coercer {
 public:
  explicit string_coercer(const json::value& root) : root_(root) {}

  /// `schemas` are all that may apply to `value`.
  void coerce_value(const schema_list& schemas, json::value& value) {
    if (schemas.empty()) return;
    if (value.is_string() && forbids_strings(schemas))
      if (auto parsed = parse_json(value.get_string())) value = std::move(*parsed);
    if (auto* members = value.if_object())
      for (auto& member : *members)
        coerce_value(list_children(schemas, "properties", member.key()), member.value());
    if (auto* items = value.if_array()) {
      const auto item_schemas = list_children(schemas, "items", std::nullopt);
      for (auto& item : *items) coerce_value(item_schemas, item);
    }
  }

  /// Adds `schema`, what it refers to, and its alternatives.
  void collect_schemas(const json::value* schema, schema_list& schemas, int depth = 0) {
    if (!schema || !schema->is_object() || depth > max_schema_nesting || ++visit_count_ > max_schema_visits)
      return;
    const auto& keywords = schema->get_object();
    schemas.push_back(&keywords);
    if (const auto* reference = keywords.if_contains("$ref"))
      collect_schemas(resolve_schema_reference(root_, *reference), schemas, depth + 1);
    for (const auto* combinator : {"anyOf", "oneOf", "allOf"})
      if (const auto* branches = keywords.if_contains(combinator); branches && branches->is_array())
        for (const auto& branch : branches->get_array()) collect_schemas(&branch, schemas, depth + 1);
  }

 private:
  static bool forbids_strings(const schema_list& schemas) {
    bool has_type = false;
    for (const auto* schema : schemas) {
      const auto* type = schema->if_contains("type");
      if (!type) continue;
      if (*type == "string" ||
          (type->is_array() && std::ranges::contains(type->get_array(), json::value("string"))))
        return false;
      has_type = true;
    }
    return has_type;
  }

  schema_list list_children(const schema_list& schemas, std::string_view keyword,
                            std::optional<std::string_view> key) {
    schema_list children;
    for (const auto* schema : schemas) {
      const auto* child = schema->if_contains(keyword);
      if (child && key) child = child->is_object() ? child->get_object().if_contains(*key) : nullptr;
      collect_schemas(child, children);
    }
    return children;
  }

  const json::value& root_;
  int visit_count_{};
};

} // namespace

const json::value* resolve_schema_reference(const json::value& root, const json::value& reference) {
  if (!reference.is_string() || !reference.get_string().starts_with('#')) return nullptr;
  json::error_code missing;
  return root.find_pointer(reference.get_string().subview(1), missing);
}

result<json::value> parse_arguments(const json::object& schema, std::string_view text) {
  auto arguments = parse_json(trim(text).empty() ? "{}" : text);
  if (arguments && arguments->is_string())
    if (auto unwrapped = parse_json(arguments->get_string())) arguments = std::move(unwrapped);
  if (!arguments || check_arguments(schema, *arguments)) return arguments;

  const json::value root = schema;
  string_coercer coercer{root};
  schema_list schemas;
  coercer.collect_schemas(&root, schemas);
  coercer.coerce_value(schemas, *arguments);
  return check_arguments(schema, *arguments).transform([&](done) { return std::move(*arguments); });
}

} // namespace holdfast
