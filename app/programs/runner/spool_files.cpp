#include "app/programs/runner/spool_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "app/text/utf8_boundary.hpp"

namespace holdfast::runner {

namespace {

/// Both together fit a tool's result.
constexpr std::size_t head_bytes = 20 * 1024;
constexpr std::size_t tail_bytes = 40 * 1024;

bool sync_and_close(int descriptor) {
  if (descriptor < 0) return false;
  const bool synced = ::fsync(descriptor) == 0;
  ::close(descriptor);
  return synced;
}

enum class durability { cached, synced };

bool publish(const char* name, std::string_view bytes, durability wanted) {
  const char* draft = "draft";
  const int file = ::openat(folder_descriptor, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file < 0) return false;
  const bool whole = ::write(file, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()) &&
                     (wanted == durability::cached || ::fdatasync(file) == 0);
  ::close(file);
  return whole && ::renameat(folder_descriptor, draft, folder_descriptor, name) == 0;
}

} // namespace

void kept_output::append(std::string_view bytes) {
  total_ += bytes.size();
  const auto for_head = std::min(bytes.size(), head_bytes - head_.size());
  head_.append(bytes.substr(0, for_head));
  bytes.remove_prefix(for_head);
  if (tail_.size() > 4 * tail_bytes) tail_.erase(0, tail_.size() - tail_bytes);
  tail_.append(bytes);
}

std::string kept_output::text() const {
  if (total_ <= head_bytes + tail_bytes) return head_ + tail_;
  // A cut inside a character would make valid output look like invalid UTF-8.
  std::string text{remove_incomplete_suffix(head_)};
  auto tail = std::string_view{tail_}.substr(tail_.size() - tail_bytes);
  for (int count = 0; count < 3 && (tail.front() & 0xC0) == 0x80; ++count) tail.remove_prefix(1);
  text +=
      "\n[truncated: " + std::to_string(total_ - text.size() - tail.size()) + " bytes of output left out]\n";
  return text.append(tail);
}

bool claim_start() {
  const int marker = ::openat(folder_descriptor, start_marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (marker < 0) return false;
  // A marker that a power cut could lose, alone or with its folder, would let the command run twice.
  if (sync_and_close(marker) && ::fsync(folder_descriptor) == 0 &&
      sync_and_close(::openat(folder_descriptor, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC)))
    return true;
  ::unlinkat(folder_descriptor, start_marker, 0);
  return false;
}

void save_output(std::string_view output) {
  publish(output_file, output, durability::cached);
}

bool save_result(ending how, int code, std::string_view output) {
  auto record = std::string{version, static_cast<char>(how)} + std::to_string(code) + '\n';
  return publish(result_file, record.append(output), durability::synced);
}

} // namespace holdfast::runner
