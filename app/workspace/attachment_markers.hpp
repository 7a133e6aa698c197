// An attachment is stored before the message that refers to it is committed, and that commit may never
// happen. A marker file, named by the digest, lists the attachment as pending until the database is checked.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "app/io/files.hpp"
#include "messages/time.hpp"

namespace holdfast {

/// How long an attachment that was stored without a lease is kept although nothing refers to it.
inline constexpr duration unleased_attachment_lifetime = 1h;

/// While it lives, the attachments that were stored under it are not deleted. It holds a shared `flock` on
/// each marker, so a crash releases it. Safe on any thread.
class attachment_lease {
 public:
  /// `on_release` runs on the destroying thread, if anything was stored.
  explicit attachment_lease(std::function<void()> on_release = [] {}) : on_release_(std::move(on_release)) {}
  ~attachment_lease();

  /// Keeps a duplicate of `marker`. Returns false if it has no descriptor to spare.
  bool retain_marker(const std::string& digest, const file_descriptor& marker);

 private:
  std::function<void()> on_release_;
  std::mutex mutex_;
  std::map<std::string, file_descriptor> markers_;
};

/// Every method blocks. Locks exclude other processes too.
class attachment_markers {
 public:
  struct locked_marker {
    std::string digest;
    file_descriptor file;
  };

  explicit attachment_markers(const std::filesystem::path& state_directory)
      : directory_(state_directory / "attachments.pending") {}

  const std::filesystem::path& get_directory() const { return directory_; }

  /// Creates the marker durably, and returns it under a shared lock. `lease` may be null.
  result<file_descriptor> create_marker(const std::string& digest, attachment_lease* lease) const;

  /// Locks up to `max_count` markers that have no lease and no remaining lifetime at `now`. Storing the same
  /// bytes waits while one is locked.
  std::vector<locked_marker> lock_expired_markers(wall_time now, std::size_t max_count) const;

  /// Also removes the drafts that a crash left.
  void remove_markers(const std::vector<locked_marker>& markers) const;

  /// A unique path for writing the attachment, which `remove_markers` cleans up.
  std::filesystem::path make_draft_path(const std::string& digest) const;

  bool is_locked(const std::string& digest) const;
  bool is_empty() const;

 private:
  std::filesystem::path directory_;
};

} // namespace holdfast
