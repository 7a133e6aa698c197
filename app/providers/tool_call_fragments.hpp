// Puts the tool calls of a chat completions stream together.
//
// By the book, a call's fragments share an index, and only the first has the id and the name. Real servers
// leave the index out, use one index for all calls, leave the id out, change it or repeat it.
#pragma once

#include "app/providers/json_slice.hpp"
#include "messages/transcript.hpp"

namespace holdfast {

struct streamed_call {
  std::optional<std::int64_t> index;
  tool_call_block block;
  /// JSON that must go back with the call: Gemini signs its calls with it.
  std::string extra_content;
};

/// `fragment` is one item of a delta's `tool_calls`.
void add_fragment(std::vector<streamed_call>& calls, json_slice fragment);

} // namespace holdfast
