// Character encodings, as the WHATWG Encoding Standard labels them.
#pragma once

#include <string>
#include <string_view>

namespace holdfast::page_text {

struct charset {
  std::string_view name;
  /// The iconv decoder that is closest to a browser's.
  const char* iconv_name;
  /// The labels other than `name`, separated by spaces.
  std::string_view labels;
};

/// Null if `label` is unknown.
const charset* find_charset(std::string_view label);

/// The charset in the first `PARAMETER=label` of `text`, such as a Content-Type. Null if none is known.
const charset* find_charset_parameter(std::string_view text, std::string_view parameter);

/// Removes a byte order mark from `bytes`, and returns its charset. Null if there is none.
const charset* consume_byte_order_mark(std::string_view& bytes);

struct decoded_text {
  std::string text;
  bool has_invalid_bytes{};
  bool ends_inside_character{};
};

/// Converts to UTF-8, with U+FFFD for invalid bytes. Throws if the system has no decoder for `source`.
decoded_text decode_text(std::string_view bytes, const charset& source);

std::string to_ascii_lowercase(std::string_view text);

} // namespace holdfast::page_text
