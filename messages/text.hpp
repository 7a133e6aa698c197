// Stored and sent text is always valid UTF-8. These keep it so.
#pragma once

#include <string>
#include <string_view>

namespace holdfast {

/// Replaces each invalid byte sequence with U+FFFD.
std::string valid_utf8(std::string_view bytes);

bool is_valid_utf8(std::string_view bytes);

/// Valid UTF-8 without a NUL, as a text file is.
bool is_text(std::string_view bytes);

/// The longest start of `text` that fits `max_bytes` and splits no character.
std::string_view first_bytes(std::string_view text, std::size_t max_bytes);

/// The longest end of `text` that fits `max_bytes` and splits no character.
std::string_view last_bytes(std::string_view text, std::size_t max_bytes);

/// Keeps the start and the end, about `max_bytes` in all, and says how much was left out between them.
std::string clip_middle(std::string text, std::size_t max_bytes);

/// Counts code points.
std::size_t characters_in(std::string_view text);

std::string_view without_byte_order_mark(std::string_view text);

std::string_view trim(std::string_view text);

/// Changes ASCII letters only.
std::string lowercase(std::string_view text);

} // namespace holdfast
