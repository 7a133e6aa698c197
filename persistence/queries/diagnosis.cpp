#include "persistence/queries/diagnosis.hpp"

#include "persistence/queries/runtime.hpp"

namespace holdfast {

namespace {

constexpr int decisions_per_boot = 200;

boot_report report_boot(database& db, const boot_row& boot) {
  const auto first = boot.id.value << serial_bits_per_boot;
  const auto end = (boot.id.value + 1) << serial_bits_per_boot;
  return {boot,
          db.query<past_decision>(
              "SELECT CAST(subject AS TEXT), at, recovery, detail, journal.session, run, outcome "
              "FROM journal INDEXED BY journal_recovery LEFT JOIN turns ON turns.id = subject "
              "WHERE recovery IS NOT NULL AND journal.id >= ? AND journal.id < ? ORDER BY journal.id LIMIT ?",
              first, end, decisions_per_boot),
          db.query<std::int64_t>("SELECT count(*) FROM journal INDEXED BY journal_recovery WHERE recovery IS "
                                 "NOT NULL AND id >= ? AND id < ?",
                                 first, end)
              .front()};
}

} // namespace

recovery_report report_boots(database& db, std::int64_t limit) {
  recovery_report report{
      .open_turns = db.query<std::int64_t>("SELECT count(*) FROM turns WHERE outcome IS NULL").front()};
  for (const auto& boot : recent_boots(db, limit + 1)) {
    report.has_more = std::ssize(report.boots) == limit;
    if (!report.has_more) report.boots.push_back(report_boot(db, boot));
  }
  return report;
}

// A scan, bounded by the number of tombstones. An index would cost every turn a write.
std::vector<run_id> latest_runs(database& db, const std::optional<session_key>& session, std::int64_t limit) {
  return db.query<run_id>("SELECT run FROM turns WHERE ?1 IS NULL OR session = ?1 ORDER BY id DESC LIMIT ?2",
                          session, limit);
}

std::string input_of(database& db, const turn_row& turn) {
  if (const auto waiting = db.select_one<input_row>("WHERE turn = ?", turn.id))
    return text_of(waiting->blocks);
  // A turn names its transcript only once it has ended.
  const auto stored = db.select_one<entry>(
      "WHERE transcript = coalesce(nullif(?, 0), (SELECT transcript FROM sessions WHERE key = ?)) "
      "AND turn = ? AND role = 'user' ORDER BY position DESC LIMIT 1",
      turn.transcript, turn.session, turn.id);
  return stored ? text_of(stored->blocks) : "";
}

backlog count_backlog(database& db) {
  return db
      .query<backlog>(R"(SELECT
      (SELECT count(*) FROM calls WHERE stage = 'awaiting_approval'),
      (SELECT count(*) FROM tasks WHERE (ended_at IS NULL OR releasing) AND status = 'running'),
      count(*) FILTER (WHERE stage = 'queued'),
      count(*) FILTER (WHERE stage = 'failed'),
      count(*) FILTER (WHERE stage = 'unknown'),
      (SELECT count(*) FROM jobs
        WHERE removed_at IS NULL AND next_due IS NOT NULL AND last_run ->> 'status' IN ('failed', 'interrupted')),
      min(accepted_at) FILTER (WHERE stage = 'queued')
    FROM deliveries)")
      .front();
}

std::optional<std::string> find_damage(database& db) {
  const auto verdict = db.query<std::string>("PRAGMA quick_check(1)").front();
  return verdict == "ok" ? std::nullopt : std::optional{verdict};
}

} // namespace holdfast
