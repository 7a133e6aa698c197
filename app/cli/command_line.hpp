#pragma once

#include <array>

#include "app/cli/command.hpp"

namespace holdfast {

inline constexpr std::string_view program_summary = "an AI-agent gateway that loses nothing when it restarts";

/// What every command takes.
extern const std::array<command_option, 4> common_options;

command_list built_in_commands();

/// Runs the command that the arguments name, and returns the exit status.
int run_command_line(int count, const char* const* arguments,
                     const command_list& commands = built_in_commands());

} // namespace holdfast
