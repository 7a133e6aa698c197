#include "messages/json.hpp"

#include <cctype>
#include <charconv>

namespace holdfast {

namespace {

template <class Number>
void decode_number(json_reader& reader, const json::value& from, Number& into, const char* expected) {
  json::error_code failed;
  const auto number = from.to_number<Number>(failed);
  if (failed) return reader.fail(expected);
  into = number;
}

} // namespace

result<json::value> parse_json(std::string_view text) {
  json::error_code failed;
  json::parse_options options;
  options.max_depth = 64;
  auto value = json::parse(text, failed, {}, options);
  if (failed) return failure(error_code::invalid, "invalid JSON: " + failed.message());
  return value;
}

std::string camel_case(std::string_view snake_case) {
  std::string name;
  bool capital = false;
  for (const char letter : snake_case) {
    if (letter != '_') name += capital ? static_cast<char>(std::toupper(letter)) : letter;
    capital = letter == '_';
  }
  return name;
}

void json_reader::fail(std::string expected) {
  if (!failed) failed = fault{path, std::move(expected)};
}

std::string json_reader::path_of(std::string_view key) const {
  return std::string{path}.append(path.empty() || key.starts_with('[') ? "" : ".").append(key);
}

void decode(json_reader& reader, const json::value& from, bool& into) {
  if (!from.is_bool()) return reader.fail("true or false");
  into = from.get_bool();
}

void decode(json_reader& reader, const json::value& from, int& into) {
  decode_number(reader, from, into, "a whole number");
}

void decode(json_reader& reader, const json::value& from, std::int64_t& into) {
  decode_number(reader, from, into, "a whole number");
}

void decode(json_reader& reader, const json::value& from, double& into) {
  decode_number(reader, from, into, "a number");
}

void decode(json_reader& reader, const json::value& from, std::string& into) {
  if (!from.is_string()) return reader.fail("a string");
  into = from.get_string();
}

void decode(json_reader& reader, const json::value& from, duration& into) {
  std::int64_t milliseconds = 0;
  decode(reader, from, milliseconds);
  into = duration{milliseconds};
}

void decode(json_reader& reader, const json::value& from, wall_time& into) {
  duration since_epoch{};
  decode(reader, from, since_epoch);
  into = wall_time{since_epoch};
}

void decode(json_reader& /*reader*/, const json::value& from, json::value& into) {
  into = from;
}

void decode(json_reader& reader, const json::value& from, json::object& into) {
  if (!from.is_object()) return reader.fail("an object");
  into = from.get_object();
}

void decode_serial(json_reader& reader, const json::value& from, std::int64_t& into) {
  if (!from.is_string()) return decode_number(reader, from, into, "an id");
  const auto& text = from.get_string();
  const auto [end, failed] = std::from_chars(text.begin(), text.end(), into);
  if (failed != std::errc{} || end != text.end()) reader.fail("an id");
}

} // namespace holdfast
