#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/paths.hpp"
#include "messages/json.hpp"

namespace holdfast {

struct restore_report {
  /// When the backup was made, if it says.
  std::optional<wall_time> created_at;
  /// The folder that holds what was replaced, if anything was.
  std::optional<std::string> set_aside;
  /// What lies outside the state folder and was not put back, and why.
  std::vector<std::string> warnings;
};
BOOST_DESCRIBE_STRUCT(restore_report, (), (created_at, set_aside, warnings))

/// `source` is a backup, a copy of a state folder, or a database file. Nothing changes unless it passes its
/// checks. Throws with a message for the user.
restore_report restore_backup(const state_paths& paths, const std::filesystem::path& source);

} // namespace holdfast
