#pragma once

#include "config/settings.hpp"

namespace holdfast {

struct loaded_settings {
  settings values;
  /// For the log. One of them names every key that is not acted on.
  std::vector<std::string> warnings;
  /// The file's bytes, or empty if there is no file.
  std::string text;
};

/// Reads `paths.config`. An error reads `FILE:LINE: KEY must be ...`, and holds no secret.
result<loaded_settings> load_settings(const state_paths& paths,
                                      const environment& variables = process_environment);

/// As if `text` were in `paths.config`.
result<loaded_settings> parse_settings(std::string text, const state_paths& paths,
                                       const environment& variables = process_environment);

/// The error is `not_found` if there is no such file.
result<std::string> read_config_file(const std::filesystem::path& file);

/// `variables`, then the state folder's `.env` file, then the config's own `env.vars`.
result<environment> config_environment(const json::value& config, const state_paths& paths,
                                       const environment& variables);

} // namespace holdfast
