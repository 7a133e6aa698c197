#pragma once

#include <string_view>
#include <vector>

namespace holdfast {

struct slash_command_help {
  /// Without the slash.
  std::string_view name;
  std::string_view arguments;
  std::string_view description;
  bool owner_only{};
};

std::vector<slash_command_help> slash_commands();

/// The first word and the rest, both trimmed.
std::pair<std::string_view, std::string_view> split_first_word(std::string_view text);

} // namespace holdfast
