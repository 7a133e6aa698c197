// The syntax of `.env` files.
#include "config/json5.hpp"
#include "config/variables.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// Inside double quotes, a backslash and one of `env_escape_letters` stand for the same index in the other.
constexpr std::string_view env_escape_letters = "\"\\nr$";
constexpr std::string_view env_escaped_bytes = "\"\\\n\r$";

std::string_view get_first_line(std::string_view text) {
  return text.substr(0, text.find_first_of("\r\n"));
}

bool starts_with_blank_or_comment(std::string_view text) {
  const auto start = text.find_first_not_of(" \t");
  return start == std::string_view::npos || std::string_view{"#\r\n"}.contains(text[start]);
}

/// Advances `rest`, which starts with a quote, past the closing quote. The value can span lines.
result<std::string> parse_quoted_env_value(std::string_view& rest) {
  const char quote = rest.front();
  std::string value;
  for (std::size_t index = 1; index < rest.size(); ++index) {
    const char byte = rest[index];
    const char next = index + 1 < rest.size() ? rest[index + 1] : '\0';
    if (byte == quote) {
      rest.remove_prefix(index + 1);
      if (starts_with_blank_or_comment(rest)) return value;
      return failure(
          error_code::invalid,
          fmt::format("has text after its closing quote; write \\{} for a quote inside it", quote));
    }
    if (byte == '\\' && quote == '"' && env_escape_letters.contains(next)) {
      value += env_escaped_bytes[env_escape_letters.find(next)];
      ++index;
    } else if (byte == '\\' && next == quote && !starts_with_blank_or_comment(rest.substr(index + 2))) {
      // At the end of the line this quote closes the value, as in 'C:\bin\'.
      value += quote;
      ++index;
    } else if (byte != '\r' || next != '\n') {
      value += byte == '\r' ? '\n' : byte;
    }
  }
  return failure(error_code::invalid, "has no closing quote");
}

/// `rest` starts after the `=`, and is advanced to the value's last line.
result<std::string> parse_env_value(std::string_view& rest) {
  const auto line = get_first_line(rest);
  if (const auto start = line.find_first_not_of(" \t");
      start != std::string_view::npos && std::string_view{"\"'`"}.contains(line[start])) {
    rest.remove_prefix(start);
    return parse_quoted_env_value(rest);
  }
  // Shells read a value here, and dotenv libraries a comment.
  if (line.starts_with('#'))
    return failure(error_code::invalid, "starts with #; quote it, or put a space before a comment");
  return std::string{trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))))};
}

bool is_env_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char byte) {
    return std::isalnum(byte) || byte == '_' || byte == '.' || byte == '-';
  });
}

} // namespace

result<std::map<std::string, std::string>> parse_env_file(std::string_view text) {
  std::map<std::string, std::string> variables;
  text = without_byte_order_mark(text);
  for (auto rest = text; !rest.empty();
       rest.remove_prefix(std::min(get_first_line(rest).size() + 1, rest.size()))) {
    const auto make_error = [&, offset = text.size() - rest.size()](std::string_view cause) {
      return failure(error_code::invalid, fmt::format("{}: {}", line_at(text, offset), cause));
    };
    if (starts_with_blank_or_comment(rest)) continue;
    const auto equals = get_first_line(rest).find('=');
    auto name = trim(rest.substr(0, equals));
    if (name.starts_with("export ") || name.starts_with("export\t")) name = trim(name.substr(6));
    if (equals == std::string_view::npos || !is_env_name(name))
      return make_error("expected NAME=value, in UTF-8");
    rest.remove_prefix(equals + 1);
    auto value = parse_env_value(rest);
    if (!value) return make_error(fmt::format("the value of {} {}", name, value.error().message));
    if (!is_text(*value))
      return make_error(fmt::format("the value of {} is not UTF-8 text; save the file as UTF-8", name));
    variables[std::string{name}] = std::move(*value);
  }
  return variables;
}

std::string format_env_line(std::string_view name, std::string_view value) {
  if (value.find_first_of("'\\\r\n") == std::string_view::npos) return fmt::format("{}='{}'\n", name, value);
  std::string escaped;
  for (const char byte : value) {
    if (byte != '$' && env_escaped_bytes.contains(byte))
      escaped += {'\\', env_escape_letters[env_escaped_bytes.find(byte)]};
    else
      escaped += byte;
  }
  return fmt::format("{}=\"{}\"\n", name, escaped);
}

} // namespace holdfast
