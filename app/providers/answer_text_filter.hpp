// Removes from a model's text what is not meant for the user: think tags, reply tags and unparsed tool calls.
// Code spans and fenced blocks are left as they are.
#pragma once

#include <string>
#include <string_view>

namespace holdfast {

class answer_text_filter {
 public:
  /// Holds back an end that may be the start of a tag.
  void feed(std::string_view text);
  void finish();

  const std::string& get_visible_text() const { return visible_; }
  /// Counts how often earlier visible text turned out to be reasoning, and was removed.
  int get_retraction_count() const { return retraction_count_; }
  bool has_tool_call_markup() const { return has_tool_call_markup_; }

 private:
  /// These return the number of bytes that they used, which is zero if they need more.
  std::size_t consume_text(std::string_view text);
  std::size_t consume_hidden_text(std::string_view text);
  std::size_t consume_code_delimiter(std::string_view text);
  std::size_t consume_tag(std::string_view text);
  std::size_t consume_reply_tag(std::string_view text);
  std::size_t append_visible(std::string_view text);
  void consume_pending();
  bool is_at_line_start() const;

  std::string pending_;
  std::string visible_;
  /// Ends the hidden text that is being read, if any.
  std::string_view closing_tag_;
  /// The run of backticks or tildes that opened the code being read, if any.
  std::string code_delimiter_;
  /// A think tag in mid-line is ordinary text unless it is closed, so what it hides is kept until then.
  std::string unconfirmed_hidden_text_;
  int retraction_count_{};
  bool has_seen_reasoning_{};
  bool has_final_tag_{};
  bool has_tool_call_markup_{};
  bool skips_whitespace_{};
  bool is_finished_{};
};

} // namespace holdfast
