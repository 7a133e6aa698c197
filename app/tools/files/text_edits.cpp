#include "app/tools/files/text_edits.hpp"

#include <cstring>

#include "messages/text.hpp"

namespace holdfast {

namespace {

/// Text in which every line ends in "\n", as `read` shows it.
struct plain_lines {
  explicit plain_lines(std::string_view original) {
    text.reserve(original.size());
    for (std::size_t index = 0; index < original.size(); ++index) {
      if (original.substr(index).starts_with("\r\n"))
        shortened_at.push_back(text.size());
      else
        text += original[index] == '\r' ? '\n' : original[index];
    }
  }

  std::size_t original_offset(std::size_t offset) const {
    return offset +
           static_cast<std::size_t>(std::ranges::lower_bound(shortened_at, offset) - shortened_at.begin());
  }

  std::string text;
  std::vector<std::size_t> shortened_at;
};

/// In linear time, which `find` does not promise.
std::size_t offset_of(std::string_view text, std::string_view wanted, std::size_t from) {
  const auto* found = ::memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found ? static_cast<std::size_t>(static_cast<const char*>(found) - text.data()) : std::string::npos;
}

/// That of the line at `offset`, or else of the line before.
std::string_view line_end_near(std::string_view content, std::size_t offset) {
  auto at = content.find_first_of("\r\n", offset);
  if (at == std::string_view::npos) at = content.find_last_of("\r\n");
  if (at == std::string_view::npos) return "\n";
  const bool pair = content.substr(at).starts_with("\r\n") || content.substr(0, at + 1).ends_with("\r\n");
  return pair ? "\r\n" : content.substr(at, 1);
}

bool is_ascii_byte(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

/// For a file in an unknown encoding, where only ASCII has known bytes. `match_offset` is that of `old_text`.
std::optional<std::string_view> find_encoding_conflict(std::string_view content, std::size_t match_offset,
                                                       const text_edit& edit) {
  if (!std::ranges::all_of(edit.old_text, is_ascii_byte) ||
      !std::ranges::all_of(edit.new_text, is_ascii_byte))
    return "and newText must be ASCII, because the file is not UTF-8; or convert the file with iconv";
  // In Shift_JIS, Big5 and GB18030, a byte from 0x30 up can continue a multibyte character.
  if (match_offset > 0 && !is_ascii_byte(content[match_offset - 1]) && content[match_offset] >= '0')
    return "may start inside a multibyte character, because the file is not UTF-8";
  return std::nullopt;
}

struct replacement {
  std::size_t start{};
  std::size_t end{};
  std::size_t edit{};
};

} // namespace

result<std::string> apply_edits(std::string_view content, std::span<const text_edit> edits) {
  if (content.contains('\0'))
    return failure(error_code::invalid,
                   "the file is not UTF-8 text: it is binary, or UTF-16; nothing was changed");
  const bool is_utf8 = is_valid_utf8(content);
  std::string edited{content.substr(0, content.size() - without_byte_order_mark(content).size())};
  content.remove_prefix(edited.size());
  const plain_lines lines{content};
  const auto refuse = [](std::size_t edit, std::string_view why) {
    return failure(error_code::invalid, fmt::format("edits[{}].oldText {}; nothing was changed", edit, why));
  };

  std::vector<replacement> places;
  for (std::size_t edit = 0; edit < edits.size(); ++edit) {
    const auto wanted = plain_lines{edits[edit].old_text}.text;
    if (wanted.empty()) return refuse(edit, "is empty");
    const auto at = offset_of(lines.text, wanted, 0);
    if (at == std::string::npos)
      return refuse(edit, is_utf8 ? "is not in the file"
                                  : "is not in the file, which is not UTF-8, so only ASCII text can match");
    if (const auto conflict = is_utf8 ? std::nullopt : find_encoding_conflict(lines.text, at, edits[edit]))
      return refuse(edit, *conflict);
    if (offset_of(lines.text, wanted, at + 1) != std::string::npos)
      return refuse(edit, "occurs more than once, so it needs more of the text around it");
    places.push_back({lines.original_offset(at), lines.original_offset(at + wanted.size()), edit});
  }
  std::ranges::sort(places, {}, &replacement::start);

  std::size_t copied = 0;
  for (const auto& place : places) {
    if (place.start < copied) return refuse(place.edit, "overlaps another edit");
    edited += content.substr(copied, place.start - copied);
    const auto line_end = line_end_near(content, place.start);
    for (const char letter : plain_lines{edits[place.edit].new_text}.text)
      edited += letter == '\n' ? line_end : std::string_view{&letter, 1};
    copied = place.end;
  }
  return edited.append(content.substr(copied));
}

} // namespace holdfast
