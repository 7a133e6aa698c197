#pragma once

#include "messages/json.hpp"
#include "messages/text.hpp"

namespace holdfast {

/// How hard a model is asked to think. All but the last are in rising order.
BOOST_DEFINE_ENUM_CLASS(thinking_level, off, minimal, low, medium, high, xhigh, max, adaptive)

/// Takes a level's name in any case. The error completes a sentence about the setting.
inline result<thinking_level> parse_thinking_level(std::string_view name) {
  if (const auto level = enum_named<thinking_level>(lowercase(name))) return *level;
  return failure(error_code::invalid, "must be off, minimal, low, medium, high, xhigh, max or adaptive");
}

} // namespace holdfast
