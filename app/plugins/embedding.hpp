// The gateway as a library.
#pragma once

#include <vector>

#include "messages/plugin.hpp"

namespace holdfast {

/// Does all that the `holdfast` program does, with these plugins linked in, and returns the exit status. A
/// restart executes the program again, with the same arguments.
int run_with_plugins(int argc, char** argv, std::vector<linked_plugin> plugins);

} // namespace holdfast
