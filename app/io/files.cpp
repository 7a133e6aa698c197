#include "app/io/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <fmt/format.h>

#include "app/io/crypto.hpp"

namespace holdfast {

namespace {

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

} // namespace

file_descriptor::~file_descriptor() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::unexpected<error> file_failure(std::string_view action, const std::filesystem::path& path) {
  const int cause = errno;
  return failure(
      cause == ENOENT ? error_code::not_found : error_code::unavailable,
      fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(cause)));
}

result<std::string> read_file(const std::filesystem::path& file, std::size_t max_bytes) {
  // Opening a pipe would otherwise wait for its writer.
  const file_descriptor source{::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat facts{};
  if (!source || ::fstat(source.get(), &facts) != 0) return file_failure("read", file);
  if (!S_ISREG(facts.st_mode))
    return failure(error_code::invalid, fmt::format("{} is not a regular file", file.string()));
  std::string bytes;
  std::size_t filled = 0;
  // The size is only a hint: the file may grow, and those under /proc claim to be empty.
  for (auto expected = static_cast<std::size_t>(facts.st_size); expected <= max_bytes; expected = filled) {
    if (filled == bytes.size()) bytes.resize(std::max(expected, filled * 2) + 512);
    const auto got = ::read(source.get(), bytes.data() + filled, bytes.size() - filled);
    if (got < 0 && errno != EINTR) return file_failure("read", file);
    if (got > 0) filled += static_cast<std::size_t>(got);
    if (got == 0) {
      bytes.resize(filled);
      return bytes;
    }
  }
  return failure(error_code::invalid, fmt::format("{} is larger than {} bytes", file.string(), max_bytes));
}

bool is_there(const std::filesystem::path& path) {
  return std::filesystem::exists(std::filesystem::symlink_status(path));
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const auto inner = std::filesystem::weakly_canonical(path);
  const auto outer = std::filesystem::weakly_canonical(folder);
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

result<done> write_file_atomically(const std::filesystem::path& file, std::string_view bytes, mode_t mode) {
  const auto draft = folder_of(file) / fmt::format(".holdfast-{}.tmp", to_hex(random_bytes(8)));
  const file_descriptor target{::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!target) return file_failure("write", file);
  if (!write_all(target.get(), bytes) || ::fchmod(target.get(), mode) != 0 || ::fsync(target.get()) != 0 ||
      ::rename(draft.c_str(), file.c_str()) != 0) {
    auto fault = file_failure("write", file);
    ::unlink(draft.c_str());
    return fault;
  }
  return sync_directory(folder_of(file));
}

result<done> sync_directory(const std::filesystem::path& folder) {
  const file_descriptor directory{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!directory || ::fsync(directory.get()) != 0) return file_failure("sync", folder);
  return done{};
}

result<done> make_directories(const std::filesystem::path& folder, mode_t mode) {
  std::error_code ignored;
  if (std::filesystem::is_directory(folder, ignored)) return done{};
  const auto parent = folder_of(folder);
  if (parent != folder)
    if (auto made = make_directories(parent, mode); !made) return made;
  if (::mkdir(folder.c_str(), mode) != 0 &&
      (errno != EEXIST || !std::filesystem::is_directory(folder, ignored)))
    return file_failure("create", folder);
  return sync_directory(parent);
}

} // namespace holdfast
