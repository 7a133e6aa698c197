#include "messages/text.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <utf8cpp/utf8.h>

namespace holdfast {

namespace {

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

} // namespace

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  utf8::replace_invalid(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

bool is_valid_utf8(std::string_view bytes) {
  return utf8::is_valid(bytes.begin(), bytes.end());
}

bool is_text(std::string_view bytes) {
  return !bytes.contains('\0') && is_valid_utf8(bytes);
}

std::string_view first_bytes(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && continues_character(text[max_bytes])) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string_view last_bytes(std::string_view text, std::size_t max_bytes) {
  auto start = text.size() - std::min(text.size(), max_bytes);
  while (start < text.size() && continues_character(text[start])) ++start;
  return text.substr(start);
}

std::string clip_middle(std::string text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  const auto head = first_bytes(text, max_bytes / 2);
  const auto tail = last_bytes(text, max_bytes / 2);
  return fmt::format("{}\n[truncated: {} bytes left out; the limit is {}]\n{}", head,
                     text.size() - head.size() - tail.size(), max_bytes, tail);
}

std::size_t characters_in(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string_view trim(std::string_view text) {
  const auto is_space = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lowercase(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return lower;
}

} // namespace holdfast
