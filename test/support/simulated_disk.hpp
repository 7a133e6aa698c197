// A disk in memory under the real SQLite. It knows what has been synced, so it can lose power.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace holdfast {

/// SQLite's default VFS for as long as it lives. One at a time.
class simulated_disk {
 public:
  struct file {
    struct write {
      std::int64_t offset{};
      /// Empty for a truncation to `offset`.
      std::string bytes;
    };
    /// What a reader sees, what a power cut is sure to leave, and the writes between the two.
    std::string cached;
    std::string synced;
    std::vector<write> unsynced;
    std::vector<std::vector<char>> shared_memory;
    int shared_memory_users{};
  };

  simulated_disk();
  simulated_disk(const simulated_disk&) = delete;
  ~simulated_disk();

  /// The process is dead: every later call fails and changes nothing.
  void freeze() { frozen_ = true; }
  bool is_frozen() const { return frozen_; }
  /// Freezes in the middle of a commit, at the `calls`-th write or sync from now.
  void freeze_after(int calls) { freeze_in_ = calls; }
  /// Fails `count` writes or syncs, beginning with the `calls`-th from now.
  void fail_after(int calls, int count);
  /// Drops, tears and reorders what was not synced.
  void lose_power(std::mt19937_64& random);
  /// Ends all faults, for the next boot.
  void thaw();

  std::int64_t syncs() const { return syncs_; }

 private:
  friend struct disk_access;
  bool next_call_fails();

  std::map<std::string, std::shared_ptr<file>> files_;
  bool frozen_{};
  std::optional<int> freeze_in_;
  int fail_in_{};
  int failures_left_{};
  std::int64_t syncs_{};
};

} // namespace holdfast
