// `${NAME}` in the config's strings, and where the values come from.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/paths.hpp"
#include "messages/json.hpp"

namespace holdfast {

struct expansion {
  std::string text;
  /// The variables that went into it, by name.
  std::map<std::string, std::string> used;
  /// Names with no value. Their references stay in `text`.
  std::vector<std::string> unset;
};

/// Names are upper case, digits and `_`. `$${NAME}` stands for the text `${NAME}`.
expansion expand_variables(std::string_view text, const environment& variables);

inline std::filesystem::path env_file(const state_paths& paths) {
  return paths.state / ".env";
}

/// The `NAME=value` lines of a `.env` file. An error reads `LINE: cause`.
result<std::map<std::string, std::string>> parse_env_file(std::string_view text);

/// A line, with its newline, from which `parse_env_file` reads `value` back. `value` is UTF-8 without a NUL.
std::string format_env_line(std::string_view name, std::string_view value);

/// Whether a key, header or variable of this name is likely to hold a secret.
bool names_a_secret(std::string_view name);

} // namespace holdfast
