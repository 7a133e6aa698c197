#include "app/openai_endpoint/append_only_text.hpp"

#include <utility>

#include "messages/text.hpp"

namespace holdfast {

std::optional<std::string> append_only_text::add(std::string_view text, bool replace) {
  if (replace) {
    text_.clear();
    agreed_ = 0;
  }
  if (text_.empty()) text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  text_.append(text);
  for (; agreed_ < std::min(text_.size(), sent_.size()); ++agreed_)
    if (text_[agreed_] != sent_[agreed_]) return std::nullopt;
  if (text_.size() <= sent_.size()) return "";
  const std::string_view fresh = std::string_view{text_}.substr(sent_.size());
  sent_.append(fresh);
  agreed_ = sent_.size();
  return std::string{std::exchange(after_earlier_step_, false) ? "\n\n" : ""}.append(fresh);
}

std::optional<std::string> append_only_text::finish(std::string_view answer) {
  auto rest = add(answer, true);
  return text_.size() < trim(sent_).size() ? std::nullopt : rest;
}

std::string append_only_text::end_step() {
  auto unsent_text = sent_.starts_with(text_) ? std::string{} : "\n\n" + text_;
  after_earlier_step_ = after_earlier_step_ || !sent_.empty();
  text_.clear();
  sent_.clear();
  agreed_ = 0;
  return unsent_text;
}

std::string append_only_text::insert_paragraph(std::string_view text) {
  return std::string{std::exchange(after_earlier_step_, true) ? "\n\n" : ""}.append(text);
}

} // namespace holdfast
