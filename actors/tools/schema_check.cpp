// A subset of JSON Schema. What it leaves out (`pattern`, `format`, `not`, remote references) never refuses
// a value, so a tool that relies on those checks them itself.
#include "actors/tools/schema_check.hpp"

#include <cmath>
#include <span>

#include "messages/text.hpp"

namespace holdfast {

namespace {

/// Schemas come from other people's servers, and references can make one loop or branch without end.
constexpr int max_depth = 200;
constexpr int max_steps = 1'000'000;

using fault = std::optional<std::string>;

std::optional<double> number_of(const json::value* value) {
  if (!value || !value->is_number()) return std::nullopt;
  return value->to_number<double>();
}

std::span<const json::value> list_at(const json::object& schema, std::string_view key) {
  const auto* list = schema.if_contains(key);
  if (!list || !list->is_array()) return {};
  return {list->get_array().data(), list->get_array().size()};
}

const json::object* object_at(const json::object& schema, std::string_view key) {
  const auto* found = schema.if_contains(key);
  return found ? found->if_object() : nullptr;
}

bool is_true(const json::value* value) {
  return value && *value == true;
}

bool same(const json::value& left, const json::value& right) {
  return left.is_number() && right.is_number() ? number_of(&left) == number_of(&right) : left == right;
}

bool has_type(const json::value& value, const json::value& type) {
  if (type.is_array())
    return std::ranges::any_of(type.get_array(), [&](const auto& one) { return has_type(value, one); });
  if (type == "object") return value.is_object();
  if (type == "array") return value.is_array();
  if (type == "string") return value.is_string();
  if (type == "boolean") return value.is_bool();
  if (type == "null") return value.is_null();
  if (type == "number") return value.is_number();
  if (type == "integer") return value.is_number() && std::trunc(*number_of(&value)) == *number_of(&value);
  return true;
}

fault complain(const std::string& path, std::string_view demand) {
  return fmt::format("{} {}", path.empty() ? "the arguments" : path, demand);
}

std::string brief(const json::value& value) {
  return std::string{first_bytes(json::serialize(value), 400)};
}

std::string member_path(const std::string& path, std::string_view key) {
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", first_bytes(key, 100));
}

fault check_bounds(const json::object& schema, std::string_view low, std::string_view high, double amount,
                   std::string_view unit, const std::string& path) {
  const std::string_view verb = unit.empty() ? "be" : "have";
  if (const auto least = number_of(schema.if_contains(low)); least && amount < *least)
    return complain(path, fmt::format("must {} at least {}{}", verb, *least, unit));
  if (const auto most = number_of(schema.if_contains(high)); most && amount > *most)
    return complain(path, fmt::format("must {} at most {}{}", verb, *most, unit));
  return std::nullopt;
}

fault check_number(const json::object& schema, double number, const std::string& path) {
  if (const auto low = number_of(schema.if_contains("exclusiveMinimum")); low && number <= *low)
    return complain(path, fmt::format("must be above {}", *low));
  if (const auto high = number_of(schema.if_contains("exclusiveMaximum")); high && number >= *high)
    return complain(path, fmt::format("must be below {}", *high));
  return check_bounds(schema, "minimum", "maximum", number, "", path);
}

fault check_string(const json::object& schema, std::string_view text, const std::string& path) {
  const auto characters = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  return check_bounds(schema, "minLength", "maxLength", static_cast<double>(characters), " characters", path);
}

fault check_kind(const json::object& schema, const json::value& value, const std::string& path) {
  if (const auto* type = schema.if_contains("type"); type && !has_type(value, *type))
    return complain(path, "must be of type " + brief(*type));
  if (const auto* only = schema.if_contains("const"); only && !same(value, *only))
    return complain(path, "must be " + brief(*only));
  if (const auto choices = list_at(schema, "enum");
      !choices.empty() && std::ranges::none_of(choices, [&](const auto& one) { return same(value, one); }))
    return complain(path, "must be one of " + brief(schema.at("enum")));
  return std::nullopt;
}

class checker {
 public:
  explicit checker(const json::object& root) : root_(root) {}

  fault check(const json::object& schema, const json::value& value, const std::string& path, int depth) {
    if (depth > max_depth || ++steps_ > max_steps) {
      steps_ = max_steps;
      return "the arguments are too large, or the tool's schema too involved, to be checked";
    }
    if (value.is_null() && is_true(schema.if_contains("nullable"))) return std::nullopt;
    if (auto wrong = check_kind(schema, value, path)) return wrong;
    if (auto wrong = check_combined(schema, value, path, depth + 1)) return wrong;
    if (value.is_object()) return check_object(schema, value.get_object(), path, depth + 1);
    if (value.is_array()) return check_array(schema, value.get_array(), path, depth + 1);
    if (value.is_string()) return check_string(schema, value.get_string(), path);
    if (value.is_number()) return check_number(schema, *number_of(&value), path);
    return std::nullopt;
  }

 private:
  fault check_part(const json::value* schema, const json::value& value, const std::string& path, int depth) {
    if (!schema) return std::nullopt;
    if (*schema == false) return complain(path, "is not allowed");
    return schema->is_object() ? check(schema->get_object(), value, path, depth) : std::nullopt;
  }

  fault check_reference(std::string_view target, const json::value& value, const std::string& path,
                        int depth) {
    if (target == "#") return check(root_, value, path, depth);
    if (!target.starts_with("#/")) return std::nullopt;
    target.remove_prefix(2);
    const auto first = target.substr(0, target.find('/'));
    const auto* top = root_.if_contains(first);
    json::error_code missing;
    return check_part(top ? top->find_pointer(target.substr(first.size()), missing) : nullptr, value, path,
                      depth);
  }

  fault check_choices(std::span<const json::value> choices, const json::value& value, const std::string& path,
                      int depth) {
    std::string reasons;
    for (const auto& choice : choices) {
      auto wrong = check_part(&choice, value, path, depth);
      if (!wrong || steps_ >= max_steps) return wrong;
      if (reasons.size() < 600)
        reasons.append(reasons.empty() ? "" : ", or ").append(first_bytes(*wrong, 600));
    }
    return choices.empty() ? fault{} : reasons;
  }

  fault check_combined(const json::object& schema, const json::value& value, const std::string& path,
                       int depth) {
    if (const auto* target = schema.if_contains("$ref"); target && target->is_string())
      if (auto wrong = check_reference(target->get_string(), value, path, depth)) return wrong;
    for (const auto& part : list_at(schema, "allOf"))
      if (auto wrong = check_part(&part, value, path, depth)) return wrong;
    if (auto wrong = check_choices(list_at(schema, "anyOf"), value, path, depth)) return wrong;
    // Choices may differ only in what is not checked here, so a second match is no fault.
    return check_choices(list_at(schema, "oneOf"), value, path, depth);
  }

  fault check_object(const json::object& schema, const json::object& value, const std::string& path,
                     int depth) {
    const auto required = list_at(schema, "required");
    for (const auto& key : required)
      if (key.is_string() && !value.contains(key.get_string()))
        return complain(member_path(path, key.get_string()), "is required");
    const auto* properties = object_at(schema, "properties");
    const auto* others =
        schema.contains("patternProperties") ? nullptr : schema.if_contains("additionalProperties");
    for (const auto& member : value) {
      const auto* own = properties ? properties->if_contains(member.key()) : nullptr;
      // Models write null for an optional argument that they do not use.
      if (own && member.value().is_null() && !std::ranges::contains(required, json::value(member.key())))
        continue;
      if (auto wrong = check_part(own ? own : others, member.value(), member_path(path, member.key()), depth))
        return wrong;
    }
    return check_bounds(schema, "minProperties", "maxProperties", static_cast<double>(value.size()), " keys",
                        path);
  }

  fault check_array(const json::object& schema, const json::array& value, const std::string& path,
                    int depth) {
    const bool old_tuple = !list_at(schema, "items").empty();
    const auto leading = list_at(schema, old_tuple ? "items" : "prefixItems");
    const auto* rest = schema.if_contains(old_tuple ? "additionalItems" : "items");
    const bool unique = is_true(schema.if_contains("uniqueItems"));
    std::set<std::string> seen;
    for (std::size_t index = 0; index < value.size(); ++index) {
      const auto* item = index < leading.size() ? &leading[index] : rest;
      if (auto wrong = check_part(item, value[index], fmt::format("{}[{}]", path, index), depth))
        return wrong;
      if (unique && !seen.insert(json::serialize(value[index])).second)
        return complain(path, "must not repeat an item");
    }
    return check_bounds(schema, "minItems", "maxItems", static_cast<double>(value.size()), " items", path);
  }

  const json::object& root_;
  int steps_{};
};

} // namespace

result<done> check_arguments(const json::object& schema, const json::value& arguments) {
  if (!arguments.is_object()) return failure(error_code::invalid, "the arguments must be a JSON object");
  if (auto wrong = checker{schema}.check(schema, arguments, "", 0))
    return failure(error_code::invalid, std::move(*wrong));
  return done{};
}

} // namespace holdfast
