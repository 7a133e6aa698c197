#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "config/paths.hpp"
#include "messages/json.hpp"

namespace holdfast {

struct backup_report {
  std::string path;
  std::int64_t files{};
  std::int64_t bytes{};
  /// What is missing from the backup, and why.
  std::vector<std::string> warnings;
};
BOOST_DESCRIBE_STRUCT(backup_report, (), (path, files, bytes, warnings))

enum class backup_scope { everything, without_workspaces };

/// Makes the folder `target`, whole or not at all. It only reads the state, so a gateway may be running.
/// Throws with a message for the user.
backup_report make_backup(const state_paths& paths, const std::filesystem::path& target, backup_scope scope);

} // namespace holdfast
