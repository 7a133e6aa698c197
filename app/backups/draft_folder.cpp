#include "app/backups/draft_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "app/cli/command.hpp"
#include "app/io/crypto.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view draft_prefix = ".holdfast-partial-";

/// None if another process holds it.
file_descriptor lock_folder(const fs::path& path) {
  file_descriptor folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  return folder && ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(folder) : file_descriptor{};
}

} // namespace

draft_folder::draft_folder(const fs::path& parent)
    : path_(parent / (std::string{draft_prefix} + to_hex(random_bytes(8)))) {
  std::error_code ignored;
  // An empty one may be about to be locked.
  for (const auto& item : fs::directory_iterator{parent, ignored})
    if (is_draft(item) && !fs::is_empty(item, ignored) && lock_folder(item)) fs::remove_all(item, ignored);
  or_fail(make_directories(path_));
  folder_ = lock_folder(path_);
}

draft_folder::~draft_folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void draft_folder::publish(const fs::path& name) {
  or_fail(sync_directory(path_));
  move_durably(path_, name);
}

bool draft_folder::is_draft(const fs::path& path) {
  return path.filename().native().starts_with(draft_prefix);
}

void move_durably(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0)
    throw command_failure(file_failure(fmt::format("move {} to", from.string()), to).error().message);
  or_fail(sync_directory(to.parent_path()));
  or_fail(sync_directory(from.parent_path()));
}

} // namespace holdfast
