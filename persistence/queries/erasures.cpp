#include "persistence/queries/erasures.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include "messages/journal.hpp"
#include "messages/task.hpp"

namespace holdfast {

namespace {

constexpr int reader_patience_ms = 5;
constexpr int turns_per_pass = 2000;

bool is_unsettled(database& db, const erasure_row& erasure) {
  return db.query<int>(R"(SELECT EXISTS (SELECT 1 FROM calls WHERE session = ?1 AND id < ?2)
        OR EXISTS (SELECT 1 FROM tasks WHERE session = ?1 AND id < ?2 AND (ended_at IS NULL OR releasing))
        OR EXISTS (SELECT 1 FROM handoffs WHERE id < ?2 OR ?1 IN (name, payload ->> '$.spawnedBy.parent')))",
                       erasure.session, erasure.id)
             .front() != 0;
}

/// A tombstone stays, so that a repeat of its request still starts nothing, but keeps no text.
void clear_turns(database& db, const erasure_row& erasure, std::vector<change>& changes) {
  for (auto& turn :
       db.select<turn_row>("WHERE id < ?2 AND session = ?1 AND (options ->> 'extraSystemPrompt' IS NOT NULL "
                           "OR restart_note IS "
                           "NOT NULL OR EXISTS (SELECT 1 FROM journal WHERE subject = turns.id)) LIMIT ?3",
                           erasure.session, erasure.id, turns_per_pass)) {
    changes.push_back(erase<journal_row>(turn.id));
    if (!turn.options.extra_system_prompt && !turn.restart_note) continue;
    turn.options.extra_system_prompt.reset();
    turn.restart_note.reset();
    // A put alone would keep the options, which otherwise never change.
    changes.push_back(erase<turn_row>(turn.id));
    changes.push_back(put(turn));
  }
}

void add_what_others_hold(database& db, const erasure_row& erasure, remains& left) {
  left.deliveries =
      db.select<delivery_row>("WHERE message ->> 'session' = ? AND CAST(message ->> 'turn' AS INTEGER) < ?",
                              erasure.session, erasure.id);
  for (auto& job : db.select<job_row>("WHERE last_run ->> 'session' = ? AND last_run ->> 'startedAt' <= ? "
                                      "AND last_run ->> 'detail' != ''",
                                      erasure.session, erasure.at))
    left.last_runs.push_back(std::move(*job.last_run));
  for (auto& run : db.select<job_run_row>("WHERE session = ? AND started_at <= ? AND detail != ''",
                                          erasure.session, erasure.at)) {
    run.detail.clear();
    left.changes.push_back(put(run));
  }
  clear_turns(db, erasure, left.changes);
}

} // namespace

std::vector<erasure_row> open_erasures(database& db, std::int64_t limit) {
  return db.select<erasure_row>("ORDER BY cause = 'expiry', id LIMIT ?", limit);
}

remains remains_of(database& db, const erasure_row& erasure) {
  remains left{.unsettled = is_unsettled(db, erasure)};
  // A subagent's key ends with the serial of the call that spawned it.
  left.subagents = db.query<session_key>(
      "SELECT key FROM sessions WHERE parent = ? AND CAST(substr(key, length(rtrim(key, '0123456789')) + 1) "
      "AS INTEGER) < ?",
      erasure.session, erasure.id);
  if (left.unsettled) return left;
  for (const auto task :
       db.query<task_id>("SELECT id FROM tasks WHERE session = ? AND id < ?", erasure.session, erasure.id))
    left.changes.push_back(erase<task_row>(task));
  if (erasure.cause == erasure_cause::request) add_what_others_hold(db, erasure, left);
  return left;
}

std::vector<loose_attachment> loose_attachments(database& db) {
  return db.query<loose_attachment>(
      "SELECT erasure, digest, max(last_sent) OVER (PARTITION BY digest) FROM loose_attachments");
}

bool empty_wal(database& writer) {
  auto& connection = writer.connection();
  const int usual_patience_ms = connection.execAndGet("PRAGMA busy_timeout");
  connection.setBusyTimeout(reader_patience_ms);
  const int code =
      sqlite3_wal_checkpoint_v2(connection.getHandle(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  connection.setBusyTimeout(usual_patience_ms);
  if (code != SQLITE_OK && code != SQLITE_BUSY) throw storage_error(sqlite3_errstr(code));
  return code == SQLITE_OK;
}

} // namespace holdfast
