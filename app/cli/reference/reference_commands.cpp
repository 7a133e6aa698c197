// `holdfast completion` and `holdfast manual`. The build installs what they print.
#include "app/cli/command_line.hpp"
#include "app/cli/reference/outline.hpp"

namespace holdfast {

namespace {

void print_text(const invocation& call, std::string (*write)(const outline_node&)) {
  const auto text = write(outline_of(built_in_commands()));
  call.show({{"text", text}}, [&] { fmt::print("{}", text); });
}

void completion(invocation& call) {
  const auto shell = call.text("shell");
  if (shell == "bash") return print_text(call, bash_completion);
  if (shell == "zsh") return print_text(call, zsh_completion);
  if (shell == "fish") return print_text(call, fish_completion);
  throw command_failure("the shell must be bash, zsh or fish", exit_status::usage);
}

} // namespace

void add_reference_commands(command_list& commands) {
  commands.push_back({.words = "completion",
                      .summary = "Print a shell's completion script",
                      .arguments = {{"shell", "bash, zsh or fish"}},
                      .run = completion});
  commands.push_back({.words = "manual",
                      .summary = "Print the man page, in roff",
                      .run = [](invocation& call) { print_text(call, man_page); }});
}

} // namespace holdfast
