#include "persistence/instance_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include <fmt/format.h>

namespace holdfast {

result<instance_lock> instance_lock::acquire(const std::filesystem::path& file, duration patience) {
  const auto system_failure = [&] {
    return failure(error_code::unavailable,
                   fmt::format("cannot lock {}: {}", file.string(), std::strerror(errno)));
  };
  const int descriptor = ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return system_failure();
  instance_lock lock{descriptor};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (::flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return system_failure();
    if (std::chrono::steady_clock::now() >= deadline)
      return failure(error_code::conflict,
                     fmt::format("another Holdfast gateway is already running on the state folder {}",
                                 file.parent_path().string()));
    std::this_thread::sleep_for(5ms);
  }
  return lock;
}

instance_lock::instance_lock(int descriptor) : descriptor_(descriptor) {
  ::fcntl(descriptor_, F_SETFD, FD_CLOEXEC);
}

instance_lock::~instance_lock() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

} // namespace holdfast
