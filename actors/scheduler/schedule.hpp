// When a schedule is due.
//
// A local time that a change of the clocks skips is due at the moment of the change, and one that it repeats
// is due the first time only. An expression that matches every hour keeps its pace through both.
#pragma once

#include <cctz/time_zone.h>

#include "messages/cron.hpp"

namespace holdfast {

inline constexpr duration shortest_interval = 1s;

/// By its IANA name. An empty name is the machine's zone.
result<cctz::time_zone> find_zone(const std::string& name);

/// Refuses a schedule that is malformed, or that could never be due.
result<done> check_schedule(const schedule& when);

/// The first due instant after `after`.
std::optional<wall_time> next_due(const schedule& when, wall_time after);

/// The last due instant from `first`, which is one, up to `now`.
wall_time latest_due(const schedule& when, wall_time first, wall_time now);

} // namespace holdfast
