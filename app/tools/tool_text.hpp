#pragma once

#include <string>

#include "messages/text.hpp"

namespace holdfast {

/// Returns valid UTF-8. If `bytes` is not, a last line tells the model that the text is inexact.
inline std::string decode_tool_text(std::string bytes) {
  if (is_valid_utf8(bytes)) return bytes;
  if (!bytes.ends_with('\n')) bytes += '\n';
  return valid_utf8(bytes) + "[The text is not valid UTF-8: U+FFFD replaces the invalid bytes.]";
}

} // namespace holdfast
