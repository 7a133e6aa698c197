#pragma once

#include "persistence/database.hpp"

namespace holdfast {

struct retention {
  duration tombstones = 7 * 24h;
  std::int64_t tombstone_count = 250'000;
  duration tasks = 7 * 24h;
  duration journal = 30 * 24h;
};

/// Erases a little of what is past its retention, so that commits never wait long for it.
/// Returns whether more may be left. Transcripts are never pruned.
bool prune(database& writer, wall_time now, const retention& keep = {});

} // namespace holdfast
