#include "persistence/queries/runtime.hpp"

namespace holdfast {

std::vector<boot_row> recent_boots(database& db, std::int64_t limit) {
  return db.select<boot_row>("ORDER BY id DESC LIMIT ?", limit);
}

restore_row latest_restore(database& db) {
  return db.select_one<restore_row>("ORDER BY boot DESC LIMIT 1").value_or(restore_row{});
}

std::vector<handoff_row> handoffs_for(database& db, const address& receiver, std::int64_t limit) {
  return db.select<handoff_row>("WHERE kind = ? AND name = ? ORDER BY id LIMIT ?", receiver.kind,
                                receiver.name, limit);
}

std::vector<address> handoff_receivers(database& db) {
  return db.query<address>("SELECT DISTINCT kind, name FROM handoffs");
}

} // namespace holdfast
