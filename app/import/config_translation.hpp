// From OpenClaw's config to ours. The keys are the same, so little changes, and comments stay.
#pragma once

#include "app/import/source.hpp"
#include "config/paths.hpp"

namespace holdfast {

struct translated_config {
  std::string text;
  json::object value;
  /// Where each agent's files are now, if the config does not go on pointing there.
  std::map<agent_id, std::filesystem::path> workspaces;
};

/// Takes in included files, stored API keys and the host's limits on commands. `file` need not exist.
translated_config translate_config(const std::filesystem::path& file, openclaw_source& source,
                                   const state_paths& paths, import_report& report);

/// Gives `ours` the settings that it lacks, except those that an `earlier` import offered and the user has
/// removed.
void merge_settings(json::object& ours, const json::object& theirs, const json::value& earlier,
                    std::vector<std::string>& conflicts, const std::string& path = {});

} // namespace holdfast
