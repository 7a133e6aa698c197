#pragma once

#include <chrono>

namespace holdfast {

using namespace std::chrono_literals;

using duration = std::chrono::milliseconds;
/// For what is stored or shown. It can step either way.
using wall_time = std::chrono::sys_time<duration>;
/// For deadlines. It means nothing after a restart.
using steady_time = std::chrono::steady_clock::time_point;

inline wall_time wall_now() {
  return std::chrono::time_point_cast<duration>(std::chrono::system_clock::now());
}

/// Zero if the clock has stepped back past `then`.
inline duration age(wall_time then, wall_time now) {
  return now > then ? now - then : duration::zero();
}

} // namespace holdfast
