// Keeps the file tools inside a workspace. Everything here blocks.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "app/io/files.hpp"
#include "config/paths.hpp"

namespace holdfast {

struct file_limits {
  std::filesystem::path workspace;
  state_paths gateway;
  /// Anyone else cannot read the owner's memory, or change what goes into the owner's prompt.
  bool for_owner = true;
};

enum class file_use {
  /// The installed skills can be read too.
  read,
  change,
  /// Makes the folders on the way.
  create,
};

/// A path that has passed every check, held by descriptors so that a swapped link cannot redirect it.
struct confined_path {
  /// As the model gave it.
  std::string shown;
  /// Neither is open for reading. There is no `target` if the file does not exist, and no `folder` if a
  /// folder on the way does not.
  file_descriptor folder;
  file_descriptor target;
  std::string name;
  struct stat facts{};

  /// Paths that lead to those very descriptors.
  std::filesystem::path folder_handle() const;
  std::filesystem::path target_handle() const;
  /// An error unless the target exists and is a regular file.
  result<done> require_file() const;
};

/// Refuses a path that leaves the workspace by any link, or is one of the gateway's own files. It opens no
/// file: closing a descriptor of the database would drop SQLite's locks.
result<confined_path> confine(const file_limits& limits, std::string_view path, file_use use);

/// Whether these are the facts of one of the gateway's own files. It sees through a hard link or a second
/// mount, which no path shows.
bool is_own_file(const struct stat& facts, const state_paths& gateway);

} // namespace holdfast
