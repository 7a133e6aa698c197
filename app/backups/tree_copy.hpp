#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "app/backups/manifest.hpp"

namespace holdfast {

/// Copies files into one folder, for their owner only, and syncs them in small steps. Below the top, links
/// stay links. A failure to write throws `command_failure`.
class tree_copy {
 public:
  /// `root` exists. What `leaves_out` accepts is not copied.
  tree_copy(std::filesystem::path root, std::function<bool(const std::filesystem::path&)> leaves_out);

  /// Copies the file or folder `from`, if there is one, to `name` below the root.
  void add(const std::filesystem::path& from, const std::filesystem::path& name);
  /// Counts in a file that something else has put below the root.
  void include(const std::filesystem::path& name);

  file_digests digests;
  std::uintmax_t bytes = 0;
  /// Why each file that could not be read is missing.
  std::vector<std::string> unreadable;

 private:
  void copy(const std::filesystem::path& from, const std::filesystem::path& name,
            std::filesystem::file_status status);
  void copy_folder(const std::filesystem::path& from, const std::filesystem::path& name);
  void copy_file(const std::filesystem::path& from, const std::filesystem::path& name);
  void note_unreadable(const std::filesystem::path& path, std::error_code cause);

  std::filesystem::path root_;
  std::function<bool(const std::filesystem::path&)> leaves_out_;
  std::string buffer_;
};

/// Whether this name in a state folder belongs to the running gateway or to this machine, and so is neither
/// saved nor replaced. The database is not among them, but its side files are.
bool stays_in_place(const std::filesystem::path& name);

/// `folder/PREFIX-TIME`, which does not exist yet.
std::filesystem::path dated_path(const std::filesystem::path& folder, std::string_view prefix);

} // namespace holdfast
