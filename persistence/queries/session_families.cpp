#include "persistence/queries/session_families.hpp"

namespace holdfast {

std::vector<session_row> recent_sessions_of(database& db, const session_key& head, std::int64_t limit) {
  if (!head) return db.select<session_row>("ORDER BY updated_at DESC LIMIT ?", limit);
  return db.select<session_row>("WHERE key = ?1 OR parent = ?1 ORDER BY updated_at DESC LIMIT ?2", head,
                                limit);
}

} // namespace holdfast
