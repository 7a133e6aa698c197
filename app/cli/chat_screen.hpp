#pragma once

#include <string>
#include <string_view>

namespace holdfast {

/// What `holdfast chat` prints. In a pipe, standard output gets only whole answers, and the rest goes to
/// standard error.
class chat_screen {
 public:
  chat_screen();

  bool interactive() const { return interactive_; }

  /// `text` is all of the answer so far.
  void stream(std::string_view text);
  void finish(std::string_view text);
  /// Something that is not the agent's words.
  void note(std::string_view text);
  /// The next text is a new answer, or the next step of one.
  void begin_anew() { streamed_.clear(); }

  void prompt(std::string_view text);
  /// The terminal has echoed a line end.
  void line_entered() { cursor_ = cursor::line_start; }
  void start_line();

 private:
  enum class cursor { line_start, in_answer, after_prompt };

  void put(std::string_view text, std::string_view style = {}) const;

  bool interactive_;
  bool styled_;
  cursor cursor_ = cursor::line_start;
  std::string streamed_;
};

} // namespace holdfast
