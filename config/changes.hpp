// Looking at the config of a running gateway, and changing it.
#pragma once

#include "config/loader.hpp"

namespace holdfast {

/// The settings in force, defaults included, under the config's keys. Every secret reads `redacted_text`.
json::object redacted_view(const settings& values);
inline constexpr std::string_view redacted_text = "__REDACTED__";

/// The part of a view at a path such as `agents.list[0].model`. An empty path is the whole.
result<json::value> setting_at(const json::value& view, std::string_view path);

struct settings_change {
  /// Paths of the settings that differ. Empty if the edit changed nothing.
  std::vector<std::string> keys;
  /// One of them is read only at start.
  bool needs_restart{};
};

settings_change compare_settings(const settings& before, const settings& after);

/// Applies a JSON merge patch (RFC 7396) to a config's text, which keeps its comments and `${NAME}`
/// references, and loads the result. Applying a patch twice is the same as once. A value that reads
/// `redacted_text` is left as it is. `patch_config_file` in app/io/config_file.hpp also writes the file.
result<loaded_settings> patch_settings(std::string text, const json::object& patch, const state_paths& paths,
                                       const environment& variables = process_environment);

} // namespace holdfast
