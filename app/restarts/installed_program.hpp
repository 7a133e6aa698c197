#pragma once

#include <filesystem>
#include <string>

#include "config/paths.hpp"
#include "messages/result.hpp"

namespace holdfast {

/// Still this program after its file has been replaced or removed.
inline constexpr const char* running_program = "/proc/self/exe";

/// The path that this process was started by. Links are not followed, so that moving one is an update.
std::filesystem::path started_as();

/// The file that a restart executes. Its methods block, and are safe on any thread.
class installed_program {
 public:
  explicit installed_program(std::filesystem::path file) : file_(std::move(file)) {}

  /// Empty in a host that does not execute itself again.
  const std::filesystem::path& file() const { return file_; }

  /// Whether another file than the running one is there now.
  bool replaced() const;

  /// Has the file check the config and the database, which it only reads. Returns its version.
  result<std::string> check(const state_paths& paths) const;

  /// The file, unless it is gone or is a replacement that fails the check.
  std::filesystem::path choose(const state_paths& paths) const;

 private:
  std::filesystem::path file_;
};

} // namespace holdfast
