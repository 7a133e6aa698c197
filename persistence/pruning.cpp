#include "persistence/pruning.hpp"

#include <array>

namespace holdfast {

namespace {

constexpr int rows_per_pass = 1000;

/// Looks at the oldest rows only, so a pass costs the same in a store of any size.
bool prune_oldest(database& writer, std::string_view table, std::string_view key, std::string_view expired,
                  std::initializer_list<cell> parameters) {
  const auto sql =
      fmt::format("DELETE FROM {0} WHERE ({1}) IN (SELECT {1} FROM {0} ORDER BY {1} LIMIT {2}) AND ({3})",
                  table, key, rows_per_pass, expired);
  return writer.execute(sql, parameters) > 0;
}

/// Ended deliveries, parked messages and bookmarks.
bool prune_channels(database& writer, wall_time before) {
  const std::array cutoff{to_cell(before)};
  const std::string old_deliveries =
      "(SELECT id FROM (SELECT id, accepted_at FROM deliveries WHERE stage != 'queued' ORDER BY id LIMIT 200)"
      " WHERE accepted_at < ?)";
  writer.execute("DELETE FROM chunks WHERE delivery IN " + old_deliveries, cutoff);
  writer.execute("DELETE FROM parked_messages WHERE parked_at < ?", cutoff);
  writer.execute("DELETE FROM bookmarks WHERE updated_at < ?", cutoff);
  return writer.execute("DELETE FROM deliveries WHERE id IN " + old_deliveries, cutoff) > 0;
}

} // namespace

bool prune(database& writer, wall_time now, const retention& keep) {
  const auto before = [&](duration span) { return to_cell(now - span); };
  const auto beyond_count = writer.query<std::int64_t>(
      "SELECT id FROM turns ORDER BY id DESC LIMIT 1 OFFSET ?", keep.tombstone_count);
  const std::int64_t newest_surplus = beyond_count.empty() ? 0 : beyond_count.front();

  bool erased = prune_oldest(writer, "turns", "id", "outcome IS NOT NULL AND (updated_at < ? OR id <= ?)",
                             {before(keep.tombstones), newest_surplus});
  erased |= prune_oldest(writer, "tasks", "id", "ended_at < ? AND NOT releasing", {before(keep.tasks)});
  erased |= prune_oldest(writer, "journal", "subject, id", "at < ?", {before(keep.journal)});
  erased |= prune_channels(writer, now - keep.journal);
  // The newest boot numbers the next one, and so all its serials.
  erased |= prune_oldest(writer, "boots", "id", "seen_at < ? AND id < (SELECT max(id) FROM boots)",
                         {before(keep.journal)});
  return erased;
}

} // namespace holdfast
