// Times as people write them.
#pragma once

#include <string>
#include <string_view>

#include "messages/duration_text.hpp"

namespace holdfast {

/// As in `2027-01-02T14:30:00.000Z`.
std::string iso_time(wall_time time);

/// As in `2027-01-02 15:30:00`, in this machine's zone.
std::string local_time(wall_time time);

/// Takes a date, or a date and a time with or without seconds. Without an offset it is UTC.
result<wall_time> parse_iso_time(std::string_view text);

} // namespace holdfast
