#include "app/cli/command_line.hpp"
#include "app/cli/reference/outline.hpp"
#include "app/gateway/version.hpp"

namespace holdfast {

namespace {

constexpr std::string_view page_template = R"(.TH HOLDFAST 1 "" "Holdfast {version}" "User Commands"
.nh
.ad l
.SH NAME
holdfast \- {summary}
.SH SYNOPSIS
.B holdfast
.I command
.RI [ options ]
.SH DESCRIPTION
Every message that the gateway accepts ends in an answer, a deliberate silence or a visible notice, and no outside
effect is silently repeated, even after a crash.
.PP
.B holdfast demo
shows that, and needs no key and no config. To begin for real, run
.BR "holdfast init" ,
.B holdfast gateway install
and
.BR "holdfast chat" .
.SH OPTIONS
Every command takes these, and
.BR \-\-help .
{options}.SH COMMANDS
{commands}.SH ENVIRONMENT
.TP
.B HOLDFAST_STATE_DIR
The state folder, with the database, the token, the logs and the workspace. By default,
.IR \(ti/.holdfast .
.TP
.B HOLDFAST_CONFIG_PATH
The config file. By default,
.I holdfast.json
in the state folder.
.TP
.BR HOLDFAST_GATEWAY_URL ", " HOLDFAST_GATEWAY_TOKEN
The gateway to talk to, and its token. By default, the one that runs on the state folder.
.SH EXIT STATUS
0 when done, 1 on a failure, 64 for wrong arguments and 78 for a bad config.
.SH FILES
.TP
.IR holdfast\-runner ", " holdfast\-script ", " holdfast\-tether
Programs that the gateway starts for shell commands, scripts and MCP servers. They must be beside
.BR holdfast .
.SH SEE ALSO
The manual, in
.I share/doc/holdfast/docs
under the prefix that Holdfast is installed in.
)";

std::string roff(std::string_view text) {
  // A line that began with a full stop would be a request.
  std::string escaped = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '~':
        escaped += "\\(ti";
        break;
      default:
        escaped += letter;
    }
  }
  return escaped;
}

std::string_view note_on(occurs count) {
  return count == occurs::once ? " (required)" : count == occurs::repeated ? " (repeatable)" : "";
}

std::string option_items(std::span<const command_option> options) {
  std::string items;
  for (const auto& option : options)
    items += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}{}\n",
                         roff((option.letter ? fmt::format("-{}, --", option.letter) : "--") + option.name),
                         roff(option.value), roff(option.help), note_on(option.count));
  return items;
}

std::string section_for(const outline_node& node) {
  auto usage = node.path;
  std::string items;
  for (const auto& argument : node.entry.arguments) {
    usage += argument.count == occurs::once
                 ? fmt::format(" <{}>", argument.name)
                 : fmt::format(" [{}{}]", argument.name, argument.count == occurs::repeated ? "..." : "");
    items += fmt::format(".TP\n\\fI{}\\fR\n{}\n", roff(argument.name), roff(argument.help));
  }
  return fmt::format(".SS \"{}\"\n{}\n{}{}", roff(usage), roff(node.entry.summary), items,
                     option_items(node.entry.options));
}

} // namespace

std::string man_page(const outline_node& root) {
  std::string commands;
  for_each_node(root, [&](const outline_node& node) {
    if (node.entry.run) commands += section_for(node);
  });
  return fmt::format(page_template, fmt::arg("version", program_version()),
                     fmt::arg("summary", program_summary), fmt::arg("options", option_items(common_options)),
                     fmt::arg("commands", commands));
}

} // namespace holdfast
