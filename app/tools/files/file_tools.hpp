#pragma once

#include <vector>

#include "app/io/blocking_pool.hpp"
#include "app/tools/tool.hpp"

namespace holdfast {

struct settings;

/// `read`, `ls`, `write` and `edit`. Both arguments outlive them.
std::vector<tool> file_tools(blocking_pool& pool, const latest<settings>& config);

} // namespace holdfast
