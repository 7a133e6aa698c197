// What a model is asked when a conversation is compacted.
#pragma once

#include <span>

#include "messages/transcript.hpp"

namespace holdfast {

inline constexpr std::string_view summary_system_prompt =
    "You summarize conversations, so that an assistant can carry on without the original.";

/// One user message that quotes the entries and asks for their summary. As quoted text, they need no tools,
/// and the model is less tempted to go on with them.
shared_entry summary_request(std::span<const shared_entry> entries);

} // namespace holdfast
