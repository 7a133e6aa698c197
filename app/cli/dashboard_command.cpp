#include <unistd.h>

#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/ui/sign_in_codes.hpp"

namespace holdfast {

namespace {

void print_link(invocation& call) {
  const auto answer = call.request("dashboard.code");
  const auto link = sign_in_link(call.address().url, text_at(answer, "code"));
  call.show({{"url", link}, {"expiresInMs", value_at(answer, "expiresInMs")}}, [&] {
    if (::isatty(STDOUT_FILENO) != 0) print_line("This link signs in once, within ten minutes:");
    print_line(link);
  });
}

} // namespace

void add_dashboard_commands(command_list& commands) {
  commands.push_back(
      {.words = "dashboard", .summary = "Print a link that signs in to the Control UI", .run = print_link});
}

} // namespace holdfast
