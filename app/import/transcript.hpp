// From OpenClaw's tree of transcript events to a list of entries that any provider accepts.
#pragma once

#include <functional>
#include <span>

#include "messages/transcript.hpp"

namespace holdfast {

struct converted_transcript {
  /// Every tool call is followed by its result. A summary stands in for all that comes before it.
  std::vector<entry> entries;
  int unreadable_events{};
  int messages_before_reset{};
};

/// Null if it is not JSON. Unlike a strict parser, it survives text that was cut in the middle of an emoji.
json::value parse_event(std::string_view text);

/// Stores an image, given in base64 with its media type.
using image_keeper = std::function<result<attachment_block>(std::string_view, std::string_view)>;

/// Takes the branch that the conversation is on, from its last reset.
converted_transcript convert_transcript(std::span<const json::value> events, const image_keeper& keep_image);

} // namespace holdfast
