// Markdown, flattened to what chat apps can show: text, and the style of each stretch of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

enum class text_frame { none, quote, code_block };

struct text_style {
  text_frame frame{};
  bool bold{};
  bool italic{};
  bool struck{};
  bool code{};
  /// An http, https or mailto address, with nothing in it that any dialect reads as markup.
  std::string link;
  /// Of a code block. Letters, digits and a few signs.
  std::string language;

  friend bool operator==(const text_style&, const text_style&) = default;
};

struct styled_text {
  std::string_view text;
  const text_style& style;
};

class chat_document {
 public:
  /// HTML stays text. Headings are bold, and tables are code blocks, and a longer address is shown as text.
  static chat_document from_markdown(std::string_view markdown, std::size_t max_link_length);

  void append(std::string_view text, const text_style& style);

  const std::string& text() const { return text_; }
  /// The stretches between two offsets of `text`.
  std::vector<styled_text> slice(std::size_t from, std::size_t to) const;

 private:
  struct stretch {
    std::size_t end{};
    text_style style;
  };
  std::string text_;
  std::vector<stretch> stretches_;
};

/// In UTF-16 units, which is never less than any provider counts.
std::size_t chat_length(std::string_view text);

} // namespace holdfast
