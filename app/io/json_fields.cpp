#include "app/io/json_fields.hpp"

namespace holdfast {

const json::value& value_at(const json::value& from, std::string_view path) {
  static const json::value absent;
  const auto dot = path.find('.');
  const auto* found = from.is_object() ? from.get_object().if_contains(path.substr(0, dot)) : nullptr;
  if (!found) return absent;
  return dot == std::string_view::npos ? *found : value_at(*found, path.substr(dot + 1));
}

std::string text_at(const json::value& from, std::string_view path) {
  const auto& value = value_at(from, path);
  if (value.is_string()) return std::string{value.get_string()};
  return value.is_null() ? std::string{} : json::serialize(value);
}

std::int64_t number_at(const json::value& from, std::string_view path) {
  json::error_code fault;
  const auto number = value_at(from, path).to_number<std::int64_t>(fault);
  return fault ? 0 : number;
}

bool flag_at(const json::value& from, std::string_view path) {
  const auto* flag = value_at(from, path).if_bool();
  return flag && *flag;
}

const json::array& list_at(const json::value& from, std::string_view path) {
  static const json::array empty;
  const auto* list = value_at(from, path).if_array();
  return list ? *list : empty;
}

} // namespace holdfast
