#pragma once

#include <optional>

#include "messages/time.hpp"

namespace holdfast {

/// Empty means never.
inline std::optional<steady_time> earliest(std::optional<steady_time> one, std::optional<steady_time> other) {
  return one && (!other || *one < *other) ? one : other;
}

} // namespace holdfast
