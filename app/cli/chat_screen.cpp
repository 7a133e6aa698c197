#include "app/cli/chat_screen.hpp"

#include <unistd.h>

#include "app/cli/output.hpp"
#include "config/paths.hpp"

namespace holdfast {

namespace {

constexpr std::string_view dim = "\x1b[2m";
constexpr std::string_view bold = "\x1b[1m";

} // namespace

chat_screen::chat_screen()
    : interactive_(::isatty(STDIN_FILENO) && ::isatty(STDOUT_FILENO)),
      styled_(interactive_ && !process_environment("NO_COLOR")) {}

void chat_screen::put(std::string_view text, std::string_view style) const {
  if (styled_ && !style.empty())
    fmt::print("{}{}\x1b[0m", style, printable(text));
  else
    fmt::print("{}", printable(text));
  std::fflush(stdout);
}

void chat_screen::start_line() {
  if (std::exchange(cursor_, cursor::line_start) != cursor::line_start) put("\n");
}

void chat_screen::stream(std::string_view text) {
  // A resumed answer often begins as the cut-off one did.
  if (!interactive_ || streamed_.starts_with(text)) return;
  if (!text.starts_with(streamed_)) {
    note("the answer starts over");
    streamed_.clear();
  }
  if (cursor_ == cursor::after_prompt) start_line();
  put(text.substr(streamed_.size()));
  streamed_ = text;
  cursor_ = text.ends_with('\n') ? cursor::line_start : cursor::in_answer;
}

void chat_screen::finish(std::string_view text) {
  if (!text.empty() && text != streamed_ && streamed_.starts_with(text)) {
    note("the answer starts over");
    streamed_.clear();
  }
  if (!interactive_ && !text.empty()) print_line(text);
  stream(text);
  start_line();
  streamed_.clear();
}

void chat_screen::note(std::string_view text) {
  if (!interactive_) return fmt::print(stderr, "[{}]\n", printable(text));
  start_line();
  put(fmt::format("[{}]\n", text), dim);
}

void chat_screen::prompt(std::string_view text) {
  if (!interactive_ || cursor_ == cursor::after_prompt) return;
  start_line();
  put(fmt::format("\n{} ", text), bold);
  cursor_ = cursor::after_prompt;
}

} // namespace holdfast
