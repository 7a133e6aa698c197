// The memory that connections hold in requests, bounded for all of them together. Asio thread only.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include "app/server/limits.hpp"

namespace holdfast {

struct input_memory {
  std::size_t free_bytes{};
};

inline constexpr std::string_view input_memory_full =
    "the gateway holds too many large requests at once; send it again shortly";

/// What one connection holds. Only the bytes beyond its own come out of the shared memory.
class input_share {
 public:
  explicit input_share(std::shared_ptr<input_memory> memory) : memory_(std::move(memory)) {}
  input_share(const input_share&) = delete;
  input_share& operator=(const input_share&) = delete;
  ~input_share() { resize(0); }

  /// False, with nothing changed, if there is no room. Shrinking always works.
  bool resize(std::size_t bytes) {
    const auto wanted = bytes - std::min(bytes, limits::own_input_bytes);
    const auto available = memory_->free_bytes + taken_;
    if (wanted > available) return false;
    memory_->free_bytes = available - wanted;
    taken_ = wanted;
    return true;
  }

 private:
  /// A connection may outlive the server.
  std::shared_ptr<input_memory> memory_;
  std::size_t taken_ = 0;
};

} // namespace holdfast
