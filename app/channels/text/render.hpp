#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/channel.hpp"

namespace holdfast {

/// Turns Markdown into messages of at most `max_length` UTF-16 units, each whole in its dialect. It cuts
/// between paragraphs, lines or words where it can, never inside a character, and inside a code block only if
/// that is longer than a message. For Slack, each message is a JSON object with `text` and `blocks`.
std::vector<std::string> render_messages(std::string_view markdown, text_dialect dialect,
                                         std::size_t max_length);

} // namespace holdfast
