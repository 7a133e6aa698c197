#pragma once

#include <string_view>

namespace holdfast {

std::string_view program_version();

} // namespace holdfast
