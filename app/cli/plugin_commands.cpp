// `holdfast plugins`.
#include "app/cli/command.hpp"
#include "app/cli/output.hpp"

namespace holdfast {

namespace {

void list_plugins(invocation& call) {
  const auto answer = call.request("plugins.status");
  call.show(answer, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const auto& plugin : list_at(answer, "plugins")) {
      std::vector<std::string_view> adds;
      for (const auto& part : list_at(plugin, "adds")) adds.emplace_back(part.as_string());
      rows.push_back({text_at(plugin, "name"), text_at(plugin, "state"),
                      std::to_string(number_at(plugin, "restarts")), fmt::format("{}", fmt::join(adds, ", ")),
                      text_at(plugin, "lastFault")});
    }
    print_table({"NAME", "STATE", "RESTARTS", "ADDS", "LAST FAULT"}, rows, "No plugins.");
  });
}

} // namespace

void add_plugin_commands(command_list& commands) {
  commands.push_back({.words = "plugins", .summary = "See what the plugins add, and how they fare"});
  commands.push_back(
      {.words = "plugins list", .summary = "Show the running gateway's plugins", .run = list_plugins});
}

} // namespace holdfast
