// JSON for every described type, the same in the store, the config and on the wire.
//
// `snake_case` members become `camelCase` keys. An empty optional is left out, and a missing or null key
// keeps the member's default. Enums are their names; "a-b" reads as `a_b`. Serials are strings, since they
// outgrow a double. Times are milliseconds. A variant is an object whose "type" is the alternative's `tag`.
// To read a type in a way of its own, declare `void decode(json_reader&, const json::value&, T&)` beside it.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <boost/describe.hpp>
#include <boost/json.hpp>
#include <boost/mp11.hpp>

#include "messages/ids.hpp"
#include "messages/result.hpp"
#include "messages/time.hpp"

namespace holdfast {

namespace json = boost::json;

template <class T>
concept described_struct = boost::describe::has_describe_members<T>::value;
template <class T>
concept described_enum = boost::describe::has_describe_enumerators<T>::value;
template <class T>
using members_of = boost::describe::describe_members<T, boost::describe::mod_public>;

template <described_enum Enum>
std::string_view name_of(Enum value) {
  return boost::describe::enum_to_string(value, "");
}

template <described_enum Enum>
std::optional<Enum> enum_named(std::string name) {
  std::ranges::replace(name, '-', '_');
  Enum value{};
  if (boost::describe::enum_from_string(name.c_str(), value)) return value;
  return std::nullopt;
}

/// Parses text that is nested at most 64 deep.
result<json::value> parse_json(std::string_view text);

std::string camel_case(std::string_view snake_case);

template <class Member>
const std::string& key_of(Member /*member*/) {
  static const std::string key = camel_case(Member::name);
  return key;
}

// -- Writing ---------------------------------------------------------------------------------------------

template <class T>
json::value to_json(const T& value);

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

namespace json_detail {

template <class Tag, class Value>
json::value encode(const strong<Tag, Value>& id) {
  return json::string{fmt::to_string(id.value)};
}

template <class T>
json::value encode(const std::optional<T>& value) {
  return value ? to_json(*value) : json::value();
}

template <class T>
json::value encode(const std::vector<T>& items) {
  json::array array;
  array.reserve(items.size());
  for (const auto& item : items) array.push_back(to_json(item));
  return array;
}

template <class T>
json::value encode(const std::map<std::string, T>& items) {
  json::object object;
  for (const auto& [key, item] : items) object.emplace(key, to_json(item));
  return object;
}

template <described_struct T>
json::object encode_members(const T& value, json::object object = {}) {
  object.reserve(object.size() + boost::mp11::mp_size<members_of<T>>::value);
  boost::mp11::mp_for_each<members_of<T>>([&](auto member) {
    if (auto encoded = to_json(value.*member.pointer); !encoded.is_null())
      object.emplace(key_of(member), std::move(encoded));
  });
  return object;
}

template <class... Ts>
json::value encode(const std::variant<Ts...>& value) {
  return std::visit(
      []<class T>(const T& item) -> json::value { return encode_members(item, {{"type", T::tag}}); }, value);
}

} // namespace json_detail

template <class T>
json::value to_json(const T& value) {
  if constexpr (described_struct<T>)
    return json_detail::encode_members(value);
  else if constexpr (described_enum<T>)
    return json::string{name_of(value)};
  else if constexpr (std::is_same_v<T, wall_time>)
    return value.time_since_epoch().count();
  else if constexpr (std::is_same_v<T, duration>)
    return value.count();
  else if constexpr (requires { json_detail::encode(value); })
    return json_detail::encode(value);
  else
    return json::value(value);
}

// -- Reading ---------------------------------------------------------------------------------------------

/// Follows where a decoder is, and what it has found wrong.
struct json_reader {
  /// The first fault: a path such as `models.providers.a.models[0].id`, and what was expected there.
  struct fault {
    std::string path;
    std::string expected;
  };

  std::string path;
  std::optional<fault> failed;
  /// Paths of keys that no member took.
  std::vector<std::string> unknown;

  void fail(std::string expected);
  std::string path_of(std::string_view key) const;

  template <class T>
  void read(std::string_view key, const json::value& from, T& into) {
    auto outer = std::exchange(path, path_of(key));
    decode(*this, from, into);
    path = std::move(outer);
  }
};

void decode(json_reader& reader, const json::value& from, bool& into);
void decode(json_reader& reader, const json::value& from, int& into);
void decode(json_reader& reader, const json::value& from, std::int64_t& into);
void decode(json_reader& reader, const json::value& from, double& into);
void decode(json_reader& reader, const json::value& from, std::string& into);
void decode(json_reader& reader, const json::value& from, duration& into);
void decode(json_reader& reader, const json::value& from, wall_time& into);
void decode(json_reader& reader, const json::value& from, json::value& into);
void decode(json_reader& reader, const json::value& from, json::object& into);
void decode_serial(json_reader& reader, const json::value& from, std::int64_t& into);

template <class Tag, class Value>
void decode(json_reader& reader, const json::value& from, strong<Tag, Value>& into) {
  if constexpr (std::is_same_v<Value, std::int64_t>)
    decode_serial(reader, from, into.value);
  else
    decode(reader, from, into.value);
}

template <described_enum Enum>
void decode(json_reader& reader, const json::value& from, Enum& into) {
  if (const auto value = from.is_string() ? enum_named<Enum>(std::string{from.get_string()}) : std::nullopt) {
    into = *value;
    return;
  }
  std::string names;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto enumerator) { names.append(names.empty() ? "one of " : ", ").append(enumerator.name); });
  reader.fail(std::move(names));
}

template <class T>
void decode(json_reader& reader, const json::value& from, std::optional<T>& into) {
  if (!from.is_null()) decode(reader, from, into.emplace());
}

template <class T>
void decode(json_reader& reader, const json::value& from, std::vector<T>& into) {
  if (!from.is_array()) return reader.fail("a list");
  into.clear();
  for (const auto& item : from.get_array()) {
    const auto index = '[' + std::to_string(into.size()) + ']';
    reader.read(index, item, into.emplace_back());
  }
}

template <class T>
void decode(json_reader& reader, const json::value& from, std::map<std::string, T>& into) {
  if (!from.is_object()) return reader.fail("an object");
  for (const auto& item : from.get_object()) reader.read(item.key(), item.value(), into[item.key()]);
}

template <described_struct T>
void decode(json_reader& reader, const json::value& from, T& into) {
  if (!from.is_object()) return reader.fail("an object");
  for (const auto& item : from.get_object()) {
    const std::string_view key = item.key();
    bool known = key == "type" && requires { T::tag; };
    boost::mp11::mp_for_each<members_of<T>>([&](auto member) {
      if (key != key_of(member)) return;
      known = true;
      if (!item.value().is_null()) reader.read(key, item.value(), into.*member.pointer);
    });
    if (!known) reader.unknown.push_back(reader.path_of(key));
  }
}

template <class... Ts>
void decode(json_reader& reader, const json::value& from, std::variant<Ts...>& into) {
  const auto* type = from.is_object() ? from.get_object().if_contains("type") : nullptr;
  const std::string_view tag = type && type->is_string() ? type->get_string() : std::string_view{};
  if (!((tag == Ts::tag && (decode(reader, from, into.template emplace<Ts>()), true)) || ...))
    reader.fail("an object with a known type");
}

/// Unknown keys are passed over; use a `json_reader` to learn of them.
template <class T>
result<T> from_json(const json::value& from) {
  json_reader reader;
  T value{};
  decode(reader, from, value);
  if (!reader.failed) return value;
  const auto& [path, expected] = *reader.failed;
  return failure(error_code::invalid, (path.empty() ? "the value" : path) + " must be " + expected);
}

} // namespace holdfast
