// What the commands that talk to an agent share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/cli/command.hpp"

namespace holdfast {

/// `--session`, `--agent`, `--model` and `--thinking`.
std::vector<command_option> conversation_options();

/// The parameters that send `text` as those options say, under a new idempotency key.
json::object message_params(const invocation& call, std::string_view text);

std::string message_text(const json::value& message);

/// A tool call on one short line.
std::string call_summary(std::string_view name, const json::value& arguments);

/// Takes the answer of `chat.history`.
void print_history(const json::value& history);

} // namespace holdfast
