// These block, so the gateway calls them on the blocking pool.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "messages/result.hpp"

namespace holdfast {

/// Closes its descriptor. A negative one means none.
class file_descriptor {
 public:
  explicit file_descriptor(int descriptor = -1) : descriptor_(descriptor) {}
  file_descriptor(file_descriptor&& other) noexcept : descriptor_(other.release()) {}
  file_descriptor& operator=(file_descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~file_descriptor();

  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_;
};

/// "cannot `action` `path`: " and what `errno` says. `not_found` if the path does not exist.
std::unexpected<error> file_failure(std::string_view action, const std::filesystem::path& path);

/// Refuses what is not a regular file, or is larger than `max_bytes`, as `invalid`.
result<std::string> read_file(const std::filesystem::path& file, std::size_t max_bytes = 256UL << 20);

/// A link counts, even if it leads nowhere.
bool is_there(const std::filesystem::path& path);

/// Whether `path` is `folder` or lies below it, once links are followed.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// False, with `errno` set, if not all of it was written.
bool write_all(int descriptor, std::string_view bytes);

/// Even after a power loss, the file holds either its old bytes or all of the new ones.
result<done> write_file_atomically(const std::filesystem::path& file, std::string_view bytes,
                                   mode_t mode = 0600);

result<done> sync_directory(const std::filesystem::path& folder);

/// Creates what is missing of the path, durably.
result<done> make_directories(const std::filesystem::path& folder, mode_t mode = 0700);

} // namespace holdfast
