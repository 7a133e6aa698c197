#pragma once

#include <vector>

#include "app/io/blocking_pool.hpp"
#include "app/tools/tool.hpp"

namespace holdfast {

/// `sessions_list` and `sessions_history`. The pool outlives them.
std::vector<tool> session_tools(blocking_pool& pool);

} // namespace holdfast
