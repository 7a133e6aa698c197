#pragma once

#include <span>
#include <string>

#include "app/channels/text/document.hpp"
#include "messages/channel.hpp"

namespace holdfast {

/// The text of one whole message: each style that it opens is closed, and its words stay words.
std::string write_dialect(text_dialect dialect, std::span<const styled_text> parts);

/// Slack's `mrkdwn` cannot escape its own markers, so what Slack shows is this `rich_text` block.
json::object slack_rich_text(std::span<const styled_text> parts);

} // namespace holdfast
