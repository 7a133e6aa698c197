#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/io/config_file.hpp"
#include "config/json5.hpp"

namespace holdfast {

namespace {

void validate(invocation& call) {
  const auto& file = call.paths().config;
  const auto loaded = load_settings(call.paths());
  if (!loaded) {
    call.show({{"valid", false}, {"path", file.string()}, {"error", loaded.error().message}}, [] {});
    throw command_failure(loaded.error().message, exit_status::bad_config);
  }
  call.show({{"valid", true}, {"path", file.string()}, {"warnings", to_json(loaded->warnings)}}, [&] {
    for (const auto& warning : loaded->warnings) print_line("Warning: " + warning);
    print_line(std::filesystem::exists(file) ? file.string() + " is valid."
                                             : "There is no " + file.string() + ", so the defaults apply.");
  });
}

void get(invocation& call) {
  const auto value = or_fail(setting_at(redacted_view(call.config()), call.text("key")));
  call.show(value,
            [&] { print_line(value.is_string() ? std::string{value.get_string()} : pretty_json(value)); });
}

} // namespace

void add_config_commands(command_list& commands) {
  commands.push_back({.words = "config", .summary = "Check and read the config"});
  commands.push_back({.words = "config validate", .summary = "Check the config file", .run = validate});
  commands.push_back({.words = "config get",
                      .summary = "Print the settings in force, with secrets hidden",
                      .arguments = {{"key", "Such as gateway.port", occurs::optional}},
                      .run = get});
}

} // namespace holdfast
