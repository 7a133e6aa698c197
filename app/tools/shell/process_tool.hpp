#pragma once

#include "app/tools/shell/command_follower.hpp"
#include "app/tools/tool.hpp"

namespace holdfast {

class runtime;

/// Both arguments outlive the tool.
tool process_tool(const shell_host& host, const runtime& actors);

} // namespace holdfast
