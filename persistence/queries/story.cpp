#include "persistence/queries/story.hpp"

#include "persistence/queries/sessions.hpp"

namespace holdfast {

std::optional<run_story> story_of(database& db, const run_id& run) {
  const auto turn = find_turn(db, run);
  if (!turn) return std::nullopt;
  return run_story{.turn = *turn,
                   .events = db.select<journal_row>("WHERE subject = ? ORDER BY id", turn->id),
                   .boots = db.select<boot_row>("WHERE id IN (SELECT id >> ? FROM journal WHERE subject = ?)",
                                                serial_bits_per_boot, turn->id),
                   .reply = reply_of(db, *turn)};
}

} // namespace holdfast
