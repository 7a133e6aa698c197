#include "persistence/queries/session_views.hpp"

namespace holdfast {

namespace {

const std::string matching = R"(WHERE updated_at >= ?1
  AND (?2 IS NULL OR instr(key, ?2) = 1)
  AND (?3 IS NULL OR instr(lower(key), lower(?3)) OR instr(lower(label), lower(?3)))
  AND (?4 IS NULL OR label = ?4)
  AND (?5 IS NULL OR parent = ?5)
  AND (?6 IS NULL OR transcript = ?6))";

} // namespace

verbosity verbosity_of(database& db, const session_key& key) {
  return db.select_one<verbosity_row>("WHERE session = ?", key).value_or(verbosity_row{}).level;
}

std::vector<session_row> list_sessions(database& db, const session_filter& filter, std::int64_t offset,
                                       std::int64_t limit) {
  return db.select<session_row>(matching + " ORDER BY updated_at DESC, rowid DESC LIMIT ?7 OFFSET ?8",
                                filter.updated_since, filter.key_prefix, filter.search, filter.label,
                                filter.parent, filter.transcript, limit, offset);
}

std::int64_t count_sessions(database& db, const session_filter& filter) {
  return db
      .query<std::int64_t>("SELECT count(*) FROM sessions " + matching, filter.updated_since,
                           filter.key_prefix, filter.search, filter.label, filter.parent, filter.transcript)
      .front();
}

std::vector<entry> shown_entries(database& db, transcript_id transcript, std::int64_t before,
                                 std::int64_t skip, std::int64_t limit) {
  return db.select<entry>(
      "WHERE transcript = ? AND position < ? AND source NOT IN ('guidance', 'summary') ORDER BY position "
      "DESC LIMIT ? OFFSET ?",
      transcript, before, limit, skip);
}

std::optional<entry> first_input(database& db, transcript_id transcript) {
  return db.select_one<entry>(
      "WHERE transcript = ? AND position <= 20 AND source = 'input' ORDER BY position LIMIT 1", transcript);
}

std::optional<run_id> run_of(database& db, turn_id turn) {
  auto runs = db.query<run_id>("SELECT run FROM turns WHERE id = ?", turn);
  if (runs.empty()) return std::nullopt;
  return std::move(runs.front());
}

} // namespace holdfast
