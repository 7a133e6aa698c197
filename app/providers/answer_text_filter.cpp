#include "app/providers/answer_text_filter.hpp"

#include "messages/text.hpp"

namespace holdfast {
namespace {

enum class tag_role { reasoning, reasoning_end, tool_call, final_start, final_end };

struct markup_tag {
  std::string_view text;
  tag_role role;
  std::string_view closing_text;
};

/// Not valid UTF-8, so it never occurs: the markup runs to the end of the answer.
constexpr std::string_view end_of_answer = "\xFF";

constexpr markup_tag markup_tags[] = {
    {"<think>", tag_role::reasoning, "</think>"},
    {"<thinking>", tag_role::reasoning, "</thinking>"},
    {"<thought>", tag_role::reasoning, "</thought>"},
    {"[THINK]", tag_role::reasoning, "[/THINK]"},
    {"</think>", tag_role::reasoning_end},
    {"<final>", tag_role::final_start},
    {"</final>", tag_role::final_end},
    {"<tool_call>", tag_role::tool_call, "</tool_call>"},
    {"<tool_calls>", tag_role::tool_call, "</tool_calls>"},
    {"<function_calls>", tag_role::tool_call, "</function_calls>"},
    {"<function=", tag_role::tool_call, "</function>"},
    {"<invoke name=", tag_role::tool_call, "</invoke>"},
    {"<minimax:tool_call>", tag_role::tool_call, "</minimax:tool_call>"},
    {"[TOOL_CALLS]", tag_role::tool_call, end_of_answer},
    {"<|tool_call", tag_role::tool_call, end_of_answer},
    {"<|python_tag|>", tag_role::tool_call, end_of_answer},
    {"<｜tool▁call", tag_role::tool_call, end_of_answer},
    {"<｜DSML｜", tag_role::tool_call, end_of_answer},
};

constexpr std::size_t max_reply_tag_bytes = 96;

bool is_reply_directive(std::string_view content) {
  const auto directive = lowercase(trim(content));
  return directive == "reply_to_current" || directive == "audio_as_voice" ||
         directive.starts_with("reply_to:") || directive.starts_with("reply_to :");
}

} // namespace

void answer_text_filter::feed(std::string_view text) {
  pending_.append(text);
  consume_pending();
}

void answer_text_filter::finish() {
  is_finished_ = true;
  consume_pending();
  visible_ += std::exchange(unconfirmed_hidden_text_, {});
}

void answer_text_filter::consume_pending() {
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const auto size = closing_tag_.empty() ? consume_text(rest) : consume_hidden_text(rest);
    if (size == 0) break;
    rest.remove_prefix(size);
  }
  pending_.erase(0, pending_.size() - rest.size());
}

std::size_t answer_text_filter::append_visible(std::string_view text) {
  const auto shown =
      text.substr(skips_whitespace_ ? std::min(text.find_first_not_of(" \t\r\n"), text.size()) : 0);
  skips_whitespace_ = skips_whitespace_ && shown.empty();
  visible_.append(shown);
  // An unpaired backtick must not turn the rest of the answer into code.
  if (code_delimiter_.size() < 3 && shown.contains('\n')) code_delimiter_.clear();
  return text.size();
}

bool answer_text_filter::is_at_line_start() const {
  const auto last_index = visible_.find_last_not_of(" \t");
  return last_index == std::string::npos || visible_[last_index] == '\n';
}

std::size_t answer_text_filter::consume_text(std::string_view text) {
  const auto* special = std::ranges::find_if(
      text, [](char byte) { return byte == '<' || byte == '[' || byte == '`' || byte == '~'; });
  if (special != text.begin()) return append_visible({text.begin(), special});
  if (text.front() == '`' || text.front() == '~') return consume_code_delimiter(text);
  if (!code_delimiter_.empty()) return append_visible(text.substr(0, 1));
  return text.starts_with("[[") ? consume_reply_tag(text) : consume_tag(text);
}

std::size_t answer_text_filter::consume_hidden_text(std::string_view text) {
  const auto closing_index = text.find(closing_tag_);
  if (closing_index == std::string_view::npos) {
    const auto size = text.size() - (is_finished_ ? 0 : std::min(text.size(), closing_tag_.size() - 1));
    if (!unconfirmed_hidden_text_.empty()) unconfirmed_hidden_text_.append(text.substr(0, size));
    return size;
  }
  unconfirmed_hidden_text_.clear();
  skips_whitespace_ = visible_.empty() || visible_.back() == ' ' || visible_.back() == '\n';
  return closing_index + std::exchange(closing_tag_, {}).size();
}

std::size_t answer_text_filter::consume_code_delimiter(std::string_view text) {
  const auto size = std::min(text.find_first_not_of(text.front()), text.size());
  if (size == text.size() && !is_finished_) return 0;
  const auto delimiter = text.substr(0, size);
  if (code_delimiter_.empty() && (text.front() == '`' || (size >= 3 && is_at_line_start())))
    code_delimiter_ = delimiter;
  else if (delimiter == code_delimiter_)
    code_delimiter_.clear();
  return append_visible(text.substr(0, size));
}

std::size_t answer_text_filter::consume_reply_tag(std::string_view text) {
  const auto closing_index = text.substr(0, max_reply_tag_bytes).find("]]");
  if (closing_index == std::string_view::npos && text.size() < max_reply_tag_bytes && !is_finished_) return 0;
  if (closing_index == std::string_view::npos || !is_reply_directive(text.substr(2, closing_index - 2)))
    return append_visible(text.substr(0, 1));
  skips_whitespace_ = visible_.empty() || visible_.back() == ' ' || visible_.back() == '\n';
  return closing_index + 2;
}

std::size_t answer_text_filter::consume_tag(std::string_view text) {
  // The byte after a tag is needed too.
  if (!is_finished_ &&
      std::ranges::any_of(markup_tags, [&](const markup_tag& tag) { return tag.text.starts_with(text); }))
    return 0;
  const auto* tag = std::ranges::find_if(
      markup_tags, [&](const markup_tag& known) { return text.starts_with(known.text); });
  if (tag == std::end(markup_tags)) return append_visible(text.substr(0, 1));
  const auto next_byte = text.size() > tag->text.size() ? text[tag->text.size()] : '\n';
  // As in `the <think> tag` or `"<think>"`.
  const auto previous_byte = is_at_line_start() ? '\n' : visible_.back();
  const bool is_word =
      std::string_view{" \"'("}.contains(previous_byte) && std::string_view{" ,.)\"'"}.contains(next_byte);
  const bool ends_line_alone = previous_byte == '\n' || (next_byte == '\n' && previous_byte != ' ');

  if (tag->role == tag_role::final_start && visible_.empty()) {
    has_final_tag_ = skips_whitespace_ = true;
  } else if (tag->role == tag_role::reasoning_end && !has_seen_reasoning_ && ends_line_alone) {
    // Some chat templates put the opening tag into the prompt.
    visible_.clear();
    ++retraction_count_;
    has_seen_reasoning_ = skips_whitespace_ = true;
  } else if (!tag->closing_text.empty() && !is_word) {
    closing_tag_ = tag->closing_text;
    has_seen_reasoning_ = has_seen_reasoning_ || tag->role == tag_role::reasoning;
    has_tool_call_markup_ = has_tool_call_markup_ || tag->role == tag_role::tool_call;
    if (tag->role == tag_role::reasoning && !is_at_line_start()) unconfirmed_hidden_text_ = tag->text;
    if (trim(visible_).empty()) visible_.clear();
  } else if (tag->role != tag_role::final_end || !has_final_tag_) {
    append_visible(tag->text);
  }
  return tag->text.size();
}

} // namespace holdfast
