// Lenient reading of JSON that someone else shaped. A path is a key, or keys joined by dots.
#pragma once

#include <string>
#include <string_view>

#include "messages/json.hpp"

namespace holdfast {

/// Null if absent.
const json::value& value_at(const json::value& from, std::string_view path);
/// A string as it is, nothing for null, and anything else as JSON.
std::string text_at(const json::value& from, std::string_view path);
/// Zero, false or empty unless the value has that type.
std::int64_t number_at(const json::value& from, std::string_view path);
bool flag_at(const json::value& from, std::string_view path);
const json::array& list_at(const json::value& from, std::string_view path);

} // namespace holdfast
