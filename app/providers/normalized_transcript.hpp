// The one function that makes any transcript valid for any profile. The encoders only spell its result.
#pragma once

#include <deque>

#include "app/providers/model_prompt.hpp"

namespace holdfast {

enum class part_kind { text, image, pdf, tool_call, tool_result, provider_data };

struct message_part {
  part_kind kind{};
  /// The text, base64, arguments, result or provider data.
  std::string_view content;
  /// For a call and its result.
  std::string_view call_id;
  std::string_view tool_name;
  bool is_error{};
  /// For an image or a PDF.
  const attachment_block* attachment{};
};

struct normalized_message {
  speaker role{};
  /// Never empty. A tool message has all results of the assistant message before it, in the order of the
  /// calls.
  std::span<const message_part> parts;
};

/// It points into the prompt that it was made from.
struct normalized_transcript {
  normalized_transcript() = default;
  normalized_transcript(normalized_transcript&&) noexcept = default;

  std::vector<normalized_message> messages;
  std::vector<message_part> parts;
  std::deque<std::string> owned_texts;
};

/// Pure. What it makes of an entry depends on later ones only through their `request_record`.
normalized_transcript normalize_transcript(const model_prompt& prompt);

} // namespace holdfast
