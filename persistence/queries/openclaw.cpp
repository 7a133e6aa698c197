#include "persistence/queries/openclaw.hpp"

namespace holdfast::openclaw {

namespace {

bool has_column(database& db, const std::string& table, const std::string& column) {
  return !db.query<std::string>("SELECT name FROM pragma_table_info(?) WHERE name = ?", table, column)
              .empty();
}

std::vector<std::string> column_of(database& db, const std::string& table, const std::string& column,
                                   std::string_view clause = {}) {
  if (!has_column(db, table, column)) return {};
  return db.query<std::string>(fmt::format("SELECT {} FROM {} {}", column, table, clause));
}

} // namespace

std::vector<stored_conversation> conversations(database& db) {
  if (!has_column(db, "session_nodes", "current_session_id")) return {};
  return db.query<stored_conversation>(
      "SELECT session_key, current_session_id, entry_json FROM session_nodes ORDER BY 1");
}

std::vector<stored_event> events(database& db, const std::string& session_id) {
  return db.query<stored_event>(
      fmt::format("SELECT event_json, {} FROM transcript_events WHERE session_id = ? ORDER BY seq",
                  has_column(db, "transcript_events", "event_zstd") ? "event_zstd" : "NULL"),
      session_id);
}

std::int64_t earlier_transcripts(database& db) {
  return std::ssize(column_of(db, "session_windows", "session_id",
                              "WHERE session_id NOT IN (SELECT current_session_id FROM session_nodes)")) +
         std::ssize(column_of(db, "session_transcript_archives", "session_id"));
}

std::int64_t paired_senders(database& db) {
  return std::ssize(column_of(db, "channel_pairing_allow_entries", "entry"));
}

std::vector<std::string> jobs(database& db) {
  return column_of(db, "cron_jobs", "job_json");
}

std::vector<std::string> credential_stores(database& db) {
  auto stores = column_of(db, "auth_profile_store", "store_json");
  std::ranges::move(column_of(db, "config_machine_state", "value_json", "WHERE state_key LIKE 'auth%'"),
                    std::back_inserter(stores));
  return stores;
}

std::vector<std::string> exec_approvals(database& db) {
  return column_of(db, "exec_approvals_config", "raw_json");
}

} // namespace holdfast::openclaw
