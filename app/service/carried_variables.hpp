// A service does not inherit the shell's environment, so what the gateway needs of it is carried over.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/paths.hpp"
#include "messages/result.hpp"

namespace holdfast {

struct carried_variables {
  /// For the unit. None is a secret.
  std::map<std::string, std::string> open;
  /// What the config reads and `.env` lacks, such as API keys: their names, and `.env` with them added.
  std::vector<std::string> added;
  std::string env_file_text;
  /// Where the service will differ from this shell.
  std::vector<std::string> warnings;
};

/// Writes nothing. It fails if the config is invalid.
result<carried_variables> variables_to_carry(const state_paths& paths);

} // namespace holdfast
