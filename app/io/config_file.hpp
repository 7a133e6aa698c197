#pragma once

#include "config/changes.hpp"

namespace holdfast {

/// As `patch_settings`, on the config file. The file is replaced atomically, and only if the result is valid.
/// It blocks.
result<loaded_settings> patch_config_file(const state_paths& paths, const json::object& patch,
                                          const environment& variables = process_environment);

enum class config_privacy { unchanged, owner_only };

/// Replaces the config file atomically. A link to it stays a link, and a new file is for its owner only.
result<done> write_config_file(const state_paths& paths, std::string_view text,
                               config_privacy privacy = config_privacy::unchanged);

} // namespace holdfast
