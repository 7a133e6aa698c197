#pragma once

#include <span>
#include <string>
#include <string_view>

namespace holdfast {

/// Whether all that a shell would run for `command` is listed. An entry is a program and any arguments that
/// must come first, such as `git status`. `elsewhere`: the command does not start in the workspace.
bool allow_list_covers(std::span<const std::string> entries, std::string_view command, bool elsewhere);

} // namespace holdfast
