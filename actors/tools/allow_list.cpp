#include "actors/tools/allow_list.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace holdfast {

namespace {

using words = std::vector<std::string>;

/// Lists what is known to mean nothing to a shell, so that forgetting a character is safe.
bool is_literal(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || (letter & 0x80) != 0 ||
         std::string_view{"_-./:=,+@%"}.contains(letter);
}

/// Takes one word from the front. Nothing if the shell would expand any of it.
std::optional<std::string> take_word(std::string_view& text) {
  std::string word;
  const auto size_before = text.size();
  while (!text.empty()) {
    const char letter = text.front();
    if (is_literal(letter)) {
      word += letter;
      text.remove_prefix(1);
      continue;
    }
    if (letter != '\'' && letter != '"') break;
    const auto end = text.find(letter, 1);
    if (end == std::string_view::npos) return std::nullopt;
    const auto quoted = text.substr(1, end - 1);
    if (letter == '"' && quoted.find_first_of("$`\\") != std::string_view::npos) return std::nullopt;
    word += quoted;
    text.remove_prefix(end + 1);
  }
  if (text.size() == size_before) return std::nullopt;
  return word;
}

/// The commands of a line that only joins literal words with `|`, `&&`, `||`, `;` or line ends.
std::optional<std::vector<words>> split_commands(std::string_view text) {
  if (text.contains('\0')) return std::nullopt;
  std::vector<words> commands(1);
  while (!text.empty()) {
    const char letter = text.front();
    if (letter == ' ' || letter == '\t') {
      text.remove_prefix(1);
    } else if (letter == ';' || letter == '\n' || letter == '|' || text.starts_with("&&")) {
      text.remove_prefix(letter == '&' ? 2 : 1);
      commands.emplace_back();
    } else if (auto word = take_word(text)) {
      commands.back().push_back(std::move(*word));
    } else {
      return std::nullopt;
    }
  }
  std::erase(commands, words{});
  return commands;
}

/// Bash's builtins evaluate a quoted `a[$(...)]` as a variable's name, and `printf -v` assigns to one.
bool may_trick_a_builtin(const words& command) {
  if (command.front() == "printf" && command.size() > 1 && command[1].starts_with("-v")) return true;
  return std::ranges::any_of(command, [](const std::string& word) {
    return word.contains('[') && word.find_first_of("$`", word.find('[')) != std::string::npos;
  });
}

bool begins_with_entry(const words& command, std::string_view entry) {
  const auto listed = split_commands(entry);
  if (!listed || listed->size() != 1) return false;
  const auto& start = listed->front();
  return start.size() <= command.size() && std::equal(start.begin(), start.end(), command.begin());
}

} // namespace

bool allow_list_covers(std::span<const std::string> entries, std::string_view command, bool elsewhere) {
  const auto commands = split_commands(command);
  if (!commands || commands->empty()) return false;
  // An earlier command of a chain could be `cd`.
  const bool may_have_moved = elsewhere || commands->size() > 1;
  return std::ranges::all_of(*commands, [&](const words& one) {
    const auto& program = one.front();
    const bool relative = !program.starts_with('/') && program.contains('/');
    if (program.contains('=') || (relative && may_have_moved) || may_trick_a_builtin(one)) return false;
    return std::ranges::any_of(entries, [&](const auto& entry) { return begins_with_entry(one, entry); });
  });
}

} // namespace holdfast
