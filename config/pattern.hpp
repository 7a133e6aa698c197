#pragma once

#include <string_view>

namespace holdfast {

/// `*` stands for any run of characters. Everything else stands for itself.
bool matches_pattern(std::string_view pattern, std::string_view text);

} // namespace holdfast
