// Reads a tool's arguments once they fit its schema. A null counts as absent.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "messages/json.hpp"

namespace holdfast {

inline const json::value* argument(const json::value& arguments, std::string_view key) {
  const auto* found = arguments.is_object() ? arguments.get_object().if_contains(key) : nullptr;
  return found && !found->is_null() ? found : nullptr;
}

/// Empty if absent.
inline std::string_view text_argument(const json::value& arguments, std::string_view key) {
  const auto* found = argument(arguments, key);
  return found && found->is_string() ? found->get_string() : std::string_view{};
}

inline bool flag_argument(const json::value& arguments, std::string_view key) {
  const auto* found = argument(arguments, key);
  return found && *found == true;
}

inline std::optional<std::int64_t> number_argument(const json::value& arguments, std::string_view key) {
  const auto* found = argument(arguments, key);
  if (!found || !found->is_number()) return std::nullopt;
  return static_cast<std::int64_t>(std::clamp(found->to_number<double>(), -1e15, 1e15));
}

} // namespace holdfast
