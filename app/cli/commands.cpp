#include "app/cli/command_line.hpp"

namespace holdfast {

#define COMMANDS(name) void add_##name##_commands(command_list&);
#include "app/cli/commands.def"
#undef COMMANDS

command_list built_in_commands() {
  command_list commands;
#define COMMANDS(name) add_##name##_commands(commands);
#include "app/cli/commands.def"
#undef COMMANDS
  return commands;
}

} // namespace holdfast
