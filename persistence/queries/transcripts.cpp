#include "persistence/queries/transcripts.hpp"

namespace holdfast {

std::vector<archive_row> archives_of(database& db, const session_key& key) {
  return db.select<archive_row>("WHERE session = ? ORDER BY transcript", key);
}

std::vector<entry> entries_after(database& db, transcript_id transcript, std::int64_t position,
                                 std::int64_t limit) {
  return db.select<entry>("WHERE transcript = ? AND position > ? ORDER BY position LIMIT ?", transcript,
                          position, limit);
}

} // namespace holdfast
