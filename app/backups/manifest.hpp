// A backup is a folder that is laid out like the state folder, with one more file that describes it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "messages/json.hpp"

namespace holdfast {

inline constexpr auto manifest_name = "holdfast-backup.json";
inline constexpr auto database_name = "holdfast.db";
inline constexpr auto config_name = "holdfast.json";
/// Holds the workspaces that lie outside the state folder, each under its agent's id.
inline constexpr auto outside_name = "outside";

/// Each file's SHA-256, by its path in the backup.
using file_digests = std::map<std::string, std::string>;

struct backup_manifest {
  std::string holdfast_version;
  wall_time created_at;
  /// Where each folder of `outside` came from. A leading `~` stands for the home folder.
  std::map<std::string, std::string> workspaces;
  /// Empty until the backup is whole.
  file_digests files;
};
BOOST_DESCRIBE_STRUCT(backup_manifest, (), (holdfast_version, created_at, workspaces, files))

} // namespace holdfast
