#include "app/providers/tool_schema.hpp"

#include "actors/tools/argument_parser.hpp"

namespace holdfast {
namespace {

constexpr std::array schema_combinators{"allOf", "anyOf", "oneOf"};
/// References can loop, and alternatives can multiply.
constexpr int max_merged_schema_count = 1000;

std::span<const json::value> get_array_items(const json::object& schema, std::string_view key) {
  const auto* list = schema.if_contains(key);
  return list && list->is_array() ? std::span<const json::value>{list->get_array()}
                                  : std::span<const json::value>{};
}

/// Collects the properties of the top level, of what it refers to and of its alternatives.
struct top_level_merger {
  const json::value& root;
  json::object properties{};
  json::array required{};
  int schema_count{};

  void merge_property(std::string_view name, const json::value& schema, bool is_alternative) {
    const auto [existing, is_new] = properties.emplace(name, schema);
    auto& merged = existing->value();
    if (is_new || merged == schema || schema == json::object{}) return;
    if (merged == json::object{}) {
      merged = schema;
    } else if (is_alternative) {
      json::array branches{merged, schema};
      if (const auto* only = merged.if_object();
          only && only->size() == 1 && !get_array_items(*only, "anyOf").empty())
        (branches = only->at("anyOf").get_array()).push_back(schema);
      merged = json::object{{"anyOf", std::move(branches)}};
    }
  }

  void merge_schema(const json::value* value, bool is_alternative) {
    if (!value || !value->is_object() || ++schema_count > max_merged_schema_count) return;
    const auto& schema = value->get_object();
    if (const auto* own = schema.if_contains("properties"); own && own->is_object())
      for (const auto& property : own->get_object())
        merge_property(property.key(), property.value(), is_alternative);
    for (const auto& name : get_array_items(schema, "required"))
      if (!is_alternative && name.is_string() && !std::ranges::contains(required, name))
        required.push_back(name);
    if (const auto* reference = schema.if_contains("$ref"))
      merge_schema(resolve_schema_reference(root, *reference), is_alternative);
    for (const std::string_view combinator : schema_combinators)
      for (const auto& branch : get_array_items(schema, combinator))
        merge_schema(&branch, is_alternative || combinator != "allOf");
  }
};

/// Anthropic and OpenAI require a plain object at the top level.
json::object flatten_top_level(json::object schema) {
  const json::value root = schema;
  top_level_merger merger{root};
  merger.merge_schema(&root, false);
  for (const auto* keyword :
       {"allOf", "anyOf", "oneOf", "not", "enum", "const", "$ref", "if", "then", "else", "required"})
    schema.stable_erase(keyword);
  for (const auto& name : merger.required) merger.properties.emplace(name.get_string(), json::object{});
  schema["type"] = "object";
  schema["properties"] = std::move(merger.properties);
  if (!merger.required.empty()) schema["required"] = std::move(merger.required);
  return schema;
}

std::string_view get_json_type(const json::value& value) {
  if (value.is_number()) return value.is_double() ? "number" : "integer";
  if (value.is_bool()) return "boolean";
  return json::to_string(value.kind());
}

/// Empty unless the other keywords imply one.
std::string_view infer_schema_type(const json::object& schema) {
  if (const auto* constant = schema.if_contains("const")) return get_json_type(*constant);
  if (const auto values = get_array_items(schema, "enum"); !values.empty()) {
    const auto type = get_json_type(values.front());
    return std::ranges::all_of(values, [&](const auto& value) { return get_json_type(value) == type; }) ? type
                                                                                                        : "";
  }
  if (schema.contains("properties") || schema.contains("required") || schema.contains("allOf"))
    return "object";
  return schema.contains("items") ? "array" : "";
}

void apply_type_constraints(json::object& schema) {
  for (const auto* keyword : {"if", "then", "else"}) schema.stable_erase(keyword);
  if (const auto parts = get_array_items(schema, "allOf"); parts.size() == 1 && parts.front().is_object()) {
    const auto only_part = parts.front().get_object();
    schema.stable_erase("allOf");
    schema.insert(only_part.begin(), only_part.end());
  }
  if (const auto* reference = schema.if_contains("$ref")) {
    schema = json::object{{"$ref", *reference}};
    return;
  }
  if (auto* branches = schema.if_contains("oneOf"); branches && !schema.contains("anyOf")) {
    auto alternatives = std::move(*branches);
    schema.stable_erase("oneOf");
    schema["anyOf"] = std::move(alternatives);
  }
  auto* branches = schema.if_contains("anyOf");
  if (!branches || !branches->is_array()) {
    // A schema that allows any value is shown as a string, which is valid for it.
    const auto type = infer_schema_type(schema);
    schema.emplace("type", type.empty() ? "string" : type);
  } else if (const auto* type = schema.if_contains("type")) {
    for (auto& branch : branches->get_array())
      if (branch.is_object()) branch.get_object().emplace("type", *type);
    schema.stable_erase("type");
  }
}

void adapt_subschema(json::value& value, const json::value& root, const model_profile& profile);

void adapt_children(json::object& schema, const json::value& root, const model_profile& profile) {
  for (auto& member : schema) {
    const std::string_view keyword = member.key();
    auto& child = member.value();
    const bool is_list =
        keyword == "prefixItems" || keyword == "items" || std::ranges::contains(schema_combinators, keyword);
    if (child.is_object() && (keyword == "properties" || keyword == "$defs" || keyword == "definitions"))
      for (auto& named : child.get_object()) adapt_subschema(named.value(), root, profile);
    else if (child.is_object() && (keyword == "items" || keyword == "additionalProperties"))
      adapt_subschema(child, root, profile);
    else if (child.is_array() && is_list)
      for (auto& item : child.get_array()) adapt_subschema(item, root, profile);
  }
}

void adapt_subschema(json::value& value, const json::value& root, const model_profile& profile) {
  auto& schema = value.is_object() ? value.get_object() : value.emplace_object();
  if (const auto* reference = schema.if_contains("$ref");
      reference && !resolve_schema_reference(root, *reference))
    schema.stable_erase("$ref");
  if (!profile.supports_schema_patterns) schema.stable_erase("pattern");
  if (profile.requires_schema_types) apply_type_constraints(schema);
  if (schema.contains("enum") && !schema.contains("type") && !schema.contains("anyOf"))
    if (const auto type = infer_schema_type(schema); !type.empty()) schema["type"] = type;
  const auto* type = schema.if_contains("type");
  if (type &&
      (*type == "array" || std::ranges::contains(get_array_items(schema, "type"), json::value("array"))))
    schema.emplace("items", json::object{});
  adapt_children(schema, root, profile);
}

bool is_valid_parameter_name(std::string_view name) {
  return !name.empty() && name.size() <= 64 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-") ==
             std::string_view::npos;
}

} // namespace

result<adapted_schema> adapt_tool_schema(const json::object& schema, const model_profile& profile) {
  adapted_schema adapted{flatten_top_level(schema)};
  adapt_children(adapted.schema, json::value(adapted.schema), profile);
  if (!profile.restricts_parameter_names) return adapted;
  auto& properties = adapted.schema.at("properties").get_object();
  for (const auto& property : properties)
    if (!is_valid_parameter_name(property.key())) adapted.omitted_parameters.emplace_back(property.key());
  for (const auto& name : adapted.omitted_parameters) {
    if (std::ranges::contains(get_array_items(adapted.schema, "required"), json::value(name)))
      return failure(error_code::invalid,
                     fmt::format(R"(the provider rejects the name of its parameter "{}")", name));
    properties.stable_erase(name);
  }
  return adapted;
}

} // namespace holdfast
