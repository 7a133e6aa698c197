#include "config/json5.hpp"

#include <charconv>
#include <cmath>
#include <limits>

#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr int max_depth = 60;

/// Beyond ASCII: the byte-order mark, the line and paragraph separators, and Unicode's space separators.
constexpr std::string_view wide_spaces[] = {
    "\uFEFF", "\u2028", "\u2029", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004",
    "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200A", "\u202F", "\u205F", "\u3000"};
constexpr std::string_view line_ends[] = {"\r\n", "\n", "\r", "\u2028", "\u2029"};
constexpr std::string_view curly_quotes[] = {"\u201C", "\u201D", "\u2018", "\u2019"};

struct syntax_fault {
  std::size_t offset;
  std::string cause;
};

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

void append_utf8(std::string& text, unsigned code) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr unsigned lead[] = {0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead[extra] | (code >> (6 * extra)));
  for (int index = extra - 1; index >= 0; --index)
    text += static_cast<char>(0x80 | ((code >> (6 * index)) & 0x3F));
}

class parser {
 public:
  explicit parser(std::string_view text) : text_(text) {}

  json5_document document() {
    const auto valid = valid_utf8(text_);
    at_ = std::min<std::size_t>(std::ranges::mismatch(text_, valid).in1 - text_.begin(), text_.find('\0'));
    if (!at_end() || valid != text_) fail("the file is not UTF-8 text; save it as UTF-8");
    at_ = 0;
    skip_blanks();
    json5_document parsed{json::object{}, {.start = at_, .begin = at_, .end = at_}};
    if (at_end()) return parsed;
    parsed.value = value(parsed.place, 0);
    skip_blanks();
    if (!at_end()) fail("expected the end of the file; is there one closing bracket too many?");
    return parsed;
  }

 private:
  [[noreturn]] void fail(std::string cause) const {
    throw syntax_fault{at_, reader_.path.empty() ? std::move(cause) : reader_.path + ": " + cause};
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (length_of_any(curly_quotes)) fail("curly quotes cannot enclose a string; use straight ones");
    fail(fmt::format("expected {}{}", what, at_end() ? ", but the file ends" : ""));
  }

  bool at_end() const { return at_ >= text_.size(); }
  char peek() const { return at_end() ? '\0' : text_[at_]; }

  bool take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  std::size_t length_of_any(std::span<const std::string_view> words) const {
    for (const auto word : words)
      if (text_.substr(at_).starts_with(word)) return word.size();
    return 0;
  }

  bool take_any(std::span<const std::string_view> words) {
    const auto length = length_of_any(words);
    at_ += length;
    return length != 0;
  }

  void skip_blanks() {
    while (!at_end()) {
      if (std::string_view{" \t\n\r\v\f"}.contains(peek())) {
        ++at_;
      } else if (take("//")) {
        while (!at_end() && !length_of_any(line_ends)) ++at_;
      } else if (take("/*")) {
        const auto close = text_.find("*/", at_);
        if (close == std::string_view::npos) fail("this comment is never closed");
        at_ = close + 2;
      } else if (!take_any(wide_spaces)) {
        return;
      }
    }
  }

  json::value value(json5_place& place, int depth) {
    if (depth > max_depth)
      throw syntax_fault{at_, fmt::format("values are nested more than {} deep", max_depth)};
    place.begin = at_;
    json::value parsed;
    if (take("{"))
      parsed = object(place, depth);
    else if (take("["))
      parsed = array(place, depth);
    else if (peek() == '"' || peek() == '\'')
      parsed = string();
    else if (take("true"))
      parsed = true;
    else if (take("false"))
      parsed = false;
    else if (!take("null"))
      parsed = number();
    place.end = at_;
    return parsed;
  }

  /// Calls `item` for each member or item, up to and including `close`.
  template <class Item>
  void items(json5_place& place, std::string_view close, Item item) {
    for (skip_blanks(); !take(close); skip_blanks()) {
      if (at_end()) {
        at_ = place.begin;
        fail(fmt::format("the bracket on this line has no closing {}", close));
      }
      if (!place.children.empty() && !place.children.back().comma)
        expected(fmt::format("a comma or {} after the value on line {}", close,
                             line_at(text_, place.children.back().end)));
      json5_place child{.start = at_};
      const auto outer = reader_.path;
      item(child);
      reader_.path = outer;
      skip_blanks();
      if (peek() == ',') child.comma = at_++;
      place.children.push_back(std::move(child));
    }
  }

  json::object object(json5_place& place, int depth) {
    json::object members;
    items(place, "}", [&](json5_place& child) {
      const auto key = peek() == '"' || peek() == '\'' ? string() : identifier();
      skip_blanks();
      if (!take(":")) expected("a colon after the key; a key with other signs than $ and _ needs quotes");
      reader_.path = reader_.path_of(key);
      if (const auto* earlier = members.find(key); earlier != members.end())
        fail(fmt::format("the key is also on line {}; merge the two",
                         line_at(text_, place.children[earlier - members.begin()].start)));
      skip_blanks();
      members.emplace(key, value(child, depth + 1));
    });
    return members;
  }

  json::array array(json5_place& place, int depth) {
    json::array list;
    items(place, "]", [&](json5_place& child) {
      reader_.path += fmt::format("[{}]", list.size());
      list.push_back(value(child, depth + 1));
    });
    return list;
  }

  std::string identifier() {
    std::string name;
    while (!length_of_any(wide_spaces) && !length_of_any(curly_quotes)) {
      const auto letter = static_cast<unsigned char>(peek());
      if (take("\\u"))
        append_utf8(name, code_point());
      else if (letter >= 0x80 || std::isalpha(letter) || letter == '_' || letter == '$' ||
               (is_digit(peek()) && !name.empty()))
        name += text_[at_++];
      else
        break;
    }
    if (name.empty()) expected(is_digit(peek()) ? "quotes around a key that begins with a digit" : "a key");
    return name;
  }

  unsigned hex_digits(std::size_t count) {
    const auto digits = text_.substr(at_, count);
    unsigned code = 0;
    if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.begin() + count)
      fail(fmt::format("this escape needs {} hexadecimal digits; write a backslash as \\\\", count));
    at_ += count;
    return code;
  }

  unsigned code_point() {
    const auto first = hex_digits(4);
    if (first < 0xD800 || first > 0xDFFF) return first;
    const auto second = first < 0xDC00 && take("\\u") ? hex_digits(4) : 0;
    if (second < 0xDC00 || second > 0xDFFF) fail("this escape is half of a surrogate pair");
    return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
  }

  void escape(std::string& text) {
    constexpr std::string_view letters = "bfnrtv0";
    constexpr char meanings[] = {'\b', '\f', '\n', '\r', '\t', '\v', '\0'};
    if (at_end() || take_any(line_ends)) return;
    const char letter = text_[at_++];
    if (is_digit(letter) && (letter != '0' || is_digit(peek())))
      fail("a digit cannot be escaped; write a backslash as \\\\");
    if (letter == 'u' || letter == 'x')
      append_utf8(text, letter == 'u' ? code_point() : hex_digits(2));
    else
      text += letters.contains(letter) ? meanings[letters.find(letter)] : letter;
  }

  std::string string() {
    const auto quote = text_.substr(at_++, 1);
    std::string text;
    while (!take(quote)) {
      if (at_end() || peek() == '\n' || peek() == '\r') fail("the string is not closed on its line");
      if (take("\\"))
        escape(text);
      else
        text += text_[at_++];
    }
    return text;
  }

  json::value number() {
    const bool negative = take("-");
    if (!negative) take("+");
    const double sign = negative ? -1 : 1;
    if (take("Infinity")) return sign * std::numeric_limits<double>::infinity();
    if (take("NaN")) return std::numeric_limits<double>::quiet_NaN();
    const bool hex = take("0x") || take("0X");
    if (!hex && !is_digit(peek()) && peek() != '.') expected("a value; text needs quotes");
    const char* first = text_.begin() + at_;
    std::uint64_t whole = 0;
    const auto as_whole = std::from_chars(first, text_.end(), whole, hex ? 16 : 10);
    double real = 0;
    const auto as_real = hex ? as_whole : std::from_chars(first, text_.end(), real);
    if (as_real.ec != std::errc{}) fail("the number is malformed or too large");
    if (!hex && *first == '0' && as_whole.ptr - first > 1) fail("a number cannot begin with 0");
    at_ = as_real.ptr - text_.begin();
    if (as_whole.ec != std::errc{} || as_whole.ptr != as_real.ptr) return sign * real;
    if (whole > std::numeric_limits<std::int64_t>::max())
      return negative ? json::value(-static_cast<double>(whole)) : json::value(whole);
    return negative ? -static_cast<std::int64_t>(whole) : static_cast<std::int64_t>(whole);
  }

  std::string_view text_;
  std::size_t at_ = 0;
  /// Keeps the path of the value being read.
  json_reader reader_;
};

} // namespace

result<json5_document> parse_json5(std::string_view text) {
  try {
    return parser{text}.document();
  } catch (const syntax_fault& fault) {
    return failure(error_code::invalid, fmt::format("{}: {}", line_at(text, fault.offset), fault.cause));
  }
}

int line_at(std::string_view text, std::size_t offset) {
  int line = 1;
  for (std::size_t index = 0; index < std::min(offset, text.size()); ++index)
    if (text[index] == '\n' || (text[index] == '\r' && !text.substr(index).starts_with("\r\n"))) ++line;
  return line;
}

std::string pretty_json(const json::value& value, const std::string& indent, std::string_view newline) {
  if (value.is_double())
    return std::isfinite(value.get_double()) ? fmt::to_string(value.get_double()) : "null";
  if (!value.is_structured()) return json::serialize(value);
  const auto inner = indent + "  ";
  std::vector<std::string> parts;
  if (const auto* list = value.if_array()) {
    for (const auto& item : *list) parts.push_back(pretty_json(item, inner, newline));
    if (std::ranges::none_of(*list, &json::value::is_structured))
      return fmt::format("[{}]", fmt::join(parts, ", "));
  } else {
    for (const auto& member : value.get_object())
      parts.push_back(json::serialize(member.key()) + ": " + pretty_json(member.value(), inner, newline));
    if (parts.empty()) return "{}";
  }
  const std::string_view brackets = value.is_array() ? "[]" : "{}";
  const auto next_line = std::string{newline} + inner;
  return fmt::format("{}{}{}{}{}{}", brackets[0], next_line, fmt::join(parts, "," + next_line), newline,
                     indent, brackets[1]);
}

} // namespace holdfast
