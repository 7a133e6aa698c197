// Changes JSON5 text in place: comments, order, quoting and line ends stay as they are.
#pragma once

#include <span>

#include "config/json5.hpp"

namespace holdfast {

/// Sets the member at `keys`, making the objects on the way, or removes it if `value` is null.
result<std::string> edit_json5(std::string text, std::span<const std::string> keys, const json::value& value);

/// Makes the text say `wanted`, and touches only the members that differ.
result<std::string> rewrite_json5(std::string text, const json::object& wanted);

} // namespace holdfast
