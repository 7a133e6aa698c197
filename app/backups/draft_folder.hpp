#pragma once

#include <filesystem>

#include "app/io/files.hpp"

namespace holdfast {

/// A private folder that gets its real name only once it is whole. Methods throw `command_failure`.
class draft_folder {
 public:
  /// Makes it in `parent`, and removes the drafts that killed commands have left there.
  explicit draft_folder(const std::filesystem::path& parent);
  draft_folder(const draft_folder&) = delete;
  /// Removes it, unless it was published.
  ~draft_folder();

  const std::filesystem::path& path() const { return path_; }
  /// Renames it durably. `name` must not exist, or be an empty folder.
  void publish(const std::filesystem::path& name);

  static bool is_draft(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  /// Holds a lock, which tells a draft in use from one that was left.
  file_descriptor folder_;
};

/// Renames, and syncs both folders. Throws `command_failure`.
void move_durably(const std::filesystem::path& from, const std::filesystem::path& to);

} // namespace holdfast
