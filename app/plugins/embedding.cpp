#include "app/plugins/embedding.hpp"

#include "app/cli/command_line.hpp"
#include "app/plugins/loader.hpp"

namespace holdfast {

int run_with_plugins(int argc, char** argv, std::vector<linked_plugin> plugins) {
  linked_plugins() = std::move(plugins);
  return run_command_line(argc, argv);
}

} // namespace holdfast
