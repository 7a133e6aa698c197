// Durations as people write them.
#pragma once

#include <string>
#include <string_view>

#include "messages/result.hpp"
#include "messages/time.hpp"

namespace holdfast {

/// Takes `250ms`, `30s`, `5m`, `1.5h`, `2d`, `1w` and sums such as `1h30m`. A bare number counts
/// `bare_unit`s.
result<duration> parse_duration(std::string_view text, duration bare_unit = 1s);

/// The two largest units, as in `1h30m`.
std::string duration_text(duration span);

} // namespace holdfast
