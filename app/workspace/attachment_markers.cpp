#include "app/workspace/attachment_markers.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/io/crypto.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_markers_per_lease = 64;

file_descriptor open_marker(const std::filesystem::path& path) {
  return file_descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
}

} // namespace

attachment_lease::~attachment_lease() {
  if (markers_.empty()) return;
  markers_.clear();
  on_release_();
}

bool attachment_lease::retain_marker(const std::string& digest, const file_descriptor& marker) {
  const std::scoped_lock lock{mutex_};
  if (markers_.contains(digest)) return true;
  if (markers_.size() == max_markers_per_lease) return false;
  file_descriptor duplicate{::fcntl(marker.get(), F_DUPFD_CLOEXEC, 0)};
  return duplicate && markers_.emplace(digest, std::move(duplicate)).second;
}

result<file_descriptor> attachment_markers::create_marker(const std::string& digest,
                                                          attachment_lease* lease) const {
  if (const auto created = make_directories(directory_); !created) return std::unexpected{created.error()};
  const auto path = directory_ / digest;
  for (;;) {
    file_descriptor marker{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    struct stat status{};
    if (!marker || ::flock(marker.get(), LOCK_SH) != 0 || ::fstat(marker.get(), &status) != 0) {
      if (errno == EINTR) continue;
      return file_failure("create", path);
    }
    // The collector removed it while this thread waited for the lock.
    if (status.st_nlink == 0) continue;
    // A marker that is not empty expires by its modification time.
    const bool is_leased = lease && lease->retain_marker(digest, marker);
    if (!is_leased && !write_all(marker.get(), "\n")) return file_failure("write", path);
    return sync_directory(directory_).transform([&](done) { return std::move(marker); });
  }
}

std::vector<attachment_markers::locked_marker> attachment_markers::lock_expired_markers(
    wall_time now, std::size_t max_count) const {
  std::vector<locked_marker> markers;
  std::error_code missing;
  for (const auto& item : std::filesystem::directory_iterator{directory_, missing}) {
    if (markers.size() == max_count) break;
    if (item.path().has_extension()) continue;
    auto marker = open_marker(item.path());
    struct stat status{};
    if (!marker || ::flock(marker.get(), LOCK_EX | LOCK_NB) != 0 || ::fstat(marker.get(), &status) != 0)
      continue;
    const wall_time modified_at{std::chrono::seconds{status.st_mtime}};
    if (status.st_nlink > 0 && (status.st_size == 0 || now - modified_at >= unleased_attachment_lifetime))
      markers.push_back({item.path().filename().string(), std::move(marker)});
  }
  return markers;
}

void attachment_markers::remove_markers(const std::vector<locked_marker>& markers) const {
  for (const auto& item : std::filesystem::directory_iterator{directory_})
    if (item.path().has_extension() &&
        std::ranges::contains(markers, item.path().stem().string(), &locked_marker::digest))
      std::filesystem::remove(item.path());
  for (const auto& marker : markers) std::filesystem::remove(directory_ / marker.digest);
}

std::filesystem::path attachment_markers::make_draft_path(const std::string& digest) const {
  return directory_ / (digest + '.' + to_hex(random_bytes(8)));
}

bool attachment_markers::is_locked(const std::string& digest) const {
  const auto marker = open_marker(directory_ / std::filesystem::path{digest}.filename());
  return marker && ::flock(marker.get(), LOCK_EX | LOCK_NB) != 0;
}

bool attachment_markers::is_empty() const {
  std::error_code missing;
  return std::filesystem::is_empty(directory_, missing) || missing;
}

} // namespace holdfast
