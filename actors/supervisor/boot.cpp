#include "actors/supervisor/boot.hpp"

#include "actors/supervisor/rules.hpp"
#include "messages/log.hpp"
#include "persistence/copies.hpp"
#include "persistence/queries/runtime.hpp"

namespace holdfast {

namespace {

// When the store that was replaced is lost, only the clock can outrun its boots. A serial has 27 bits for
// the boot, which last 60 years at this pace and still leave room for millions of boots.
constexpr wall_time numbering_epoch{std::chrono::sys_days{std::chrono::year{2025} / 1 / 1}};
constexpr duration time_per_number = 15s;
constexpr std::int64_t highest_from_clock = (std::int64_t{1} << (63 - serial_bits_per_boot)) - 5'000'000;

} // namespace

restore_row restore_of(const copy_mark& mark, wall_time now) {
  // A new machine may not know the time yet.
  const auto restored_at = std::max(now, mark.copied_at);
  const auto from_clock = std::min(age(numbering_epoch, restored_at) / time_per_number, highest_from_clock);
  return {{std::max(from_clock, mark.replaced_boot.value + 1)}, mark.copied_at, restored_at};
}

boot_row offline_boot(boot_row planned, std::span<const boot_row> boots) {
  planned.unclean = false;
  planned.stopped_by = boots.empty() ? stop_cause::operator_request : boots.front().stopped_by;
  return planned;
}

boot_plan plan_boot(database& db, std::span<const boot_row> boots, wall_time now) {
  auto mark = find_copy_mark(db);
  if (!mark) return {next_boot(boots, now), latest_restore(db)};
  // A release that knows no marks may have run on the copy meanwhile.
  mark->replaced_boot = highest_boot(db);
  const auto restore = restore_of(*mark, now);
  log_scope{"supervisor"}.warn("the database is a restored copy, so its unfinished work will not run");
  return {{.id = restore.boot, .started_at = now, .seen_at = now},
          restore,
          {put(restore), erase<copy_mark>(mark->copied_at)}};
}

} // namespace holdfast
