#include "actors/session/silence_token.hpp"

#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::string_view silence_token = "NO_REPLY";
constexpr std::string_view whitespace_characters = " \t\r\n";
constexpr std::string_view decoration_characters = "*_`~\"'[](){}<>.:!#\\";
/// Bounds the work for each streamed fragment.
constexpr std::size_t max_decorated_token_bytes = 40;

/// Without decoration, whitespace and underscores, in lower case. Models also wrap it as {"action": TOKEN}.
std::string strip_decoration(std::string_view text) {
  auto letters = lowercase(text);
  std::erase_if(letters, [](char byte) {
    return decoration_characters.contains(byte) || whitespace_characters.contains(byte);
  });
  return letters.starts_with("action") && text.contains('{') ? letters.substr(6) : letters;
}

std::size_t find_last_word(std::string_view text) {
  return text.find_last_of(whitespace_characters) + 1;
}

/// In "reply with `NO_REPLY`.", the decorated token is part of the sentence.
bool ends_sentence(std::string_view text) {
  const auto last_index = text.find_last_not_of(" \t");
  const auto last = static_cast<unsigned char>(text[last_index]);
  return last >= 0x80 || std::string_view{"\r\n.!?)*"}.contains(text[last_index]);
}

/// Zero if `text`, which is trimmed, does not end in a token.
std::size_t measure_trailing_token(std::string_view text) {
  if (text.size() > silence_token.size() && text.ends_with(silence_token) &&
      std::string_view{" \t\r\n.!?"}.contains(text[text.size() - silence_token.size() - 1]))
    return silence_token.size();
  const auto word_index = find_last_word(text);
  const auto word = text.substr(word_index);
  return word_index > 0 && is_silence(word) && ends_sentence(text.substr(0, word_index)) ? word.size() : 0;
}

std::string_view strip_trailing_tokens(std::string_view text) {
  while (const auto token_size = measure_trailing_token(trim(text)))
    text = trim(trim(text).substr(0, trim(text).size() - token_size));
  return text;
}

} // namespace

bool is_silence(std::string_view text) {
  text = trim(text);
  // "No reply." is an answer, so the underscore is required.
  return text.size() <= max_decorated_token_bytes && text.contains('_') &&
         strip_decoration(text) == "noreply";
}

bool is_visible_text(std::string_view text) {
  return !trim(text).empty() && !is_silence(text);
}

std::size_t measure_leading_silence_token(std::string_view text) {
  // Before a new sentence. In "NO_REPLY means silence", it is a word of the answer.
  if (text.starts_with(silence_token)) {
    const auto next_index = text.find_first_not_of(": ", silence_token.size());
    if (next_index != std::string_view::npos &&
        (text[silence_token.size()] == ':' || (text[next_index] >= 'A' && text[next_index] <= 'Z')))
      return next_index;
  }
  const auto line_end = text.find('\n', text.find_first_not_of(whitespace_characters));
  const auto rest_index = text.find_first_not_of(whitespace_characters, line_end);
  return rest_index != std::string_view::npos && is_silence(text.substr(0, line_end)) ? rest_index : 0;
}

void remove_silence_tokens(std::vector<block>& blocks) {
  bool has_other_text = false;
  for (auto& part : blocks) {
    auto* words = std::get_if<text_block>(&part);
    if (!words) continue;
    const auto rest = is_silence(words->text) ? silence_token
                                              : strip_trailing_tokens(std::string_view{words->text}.substr(
                                                    measure_leading_silence_token(words->text)));
    has_other_text = has_other_text || is_visible_text(rest);
    if (is_silence(rest))
      words->text = silence_token;
    else if (rest.size() < words->text.size())
      words->text = std::string{rest};
  }
  if (has_other_text)
    std::erase_if(blocks, [](const block& part) {
      const auto* words = std::get_if<text_block>(&part);
      return words && words->text == silence_token;
    });
}

std::size_t find_possible_silence_token(std::string_view partial_text) {
  const auto tail = last_bytes(partial_text, max_decorated_token_bytes);
  const auto content = tail.substr(0, tail.find_last_not_of(whitespace_characters) + 1);
  const auto word_index = find_last_word(content);
  const auto offset = partial_text.size() - tail.size() + word_index;
  const auto word = content.substr(word_index);
  const bool is_first_word = trim(partial_text.substr(0, offset)).empty();
  const auto letters = strip_decoration(word);
  const bool is_unfinished = content.size() == tail.size() &&
                             std::string_view{"noreply"}.starts_with(letters) &&
                             (word.contains('N') || is_first_word || (letters.empty() && !word.empty()));
  if (!is_unfinished && !is_silence(word) && !(is_first_word && word.empty())) return partial_text.size();
  return partial_text.substr(0, offset).find_last_not_of(whitespace_characters) + 1;
}

} // namespace holdfast
