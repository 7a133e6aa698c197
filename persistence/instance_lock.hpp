#pragma once

#include <filesystem>
#include <utility>

#include "messages/result.hpp"
#include "messages/time.hpp"

namespace holdfast {

/// The right to write to a state folder. It is a `flock`, so it ends with its process, and what the file
/// holds means nothing. Children do not inherit it.
class instance_lock {
 public:
  /// Waits up to `patience` for a holder that is exiting. `conflict` if it stays held.
  static result<instance_lock> acquire(const std::filesystem::path& file, duration patience);

  /// Takes over the descriptor that this process held before it executed itself again.
  explicit instance_lock(int descriptor);
  instance_lock(instance_lock&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  instance_lock& operator=(instance_lock&&) = delete;
  ~instance_lock();

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

} // namespace holdfast
