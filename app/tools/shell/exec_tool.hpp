#pragma once

#include "app/tools/shell/command_follower.hpp"
#include "app/tools/tool.hpp"

namespace holdfast {

struct settings;

/// Both arguments outlive the tool.
tool exec_tool(const shell_host& host, const latest<settings>& config);

/// Valid UTF-8 without NULs or terminal escape sequences. A last line says if `bytes` was not UTF-8.
std::string readable_output(std::string_view bytes);

} // namespace holdfast
