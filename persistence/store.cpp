#include "persistence/store.hpp"

#include <algorithm>

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include "persistence/copies.hpp"
#include "persistence/queries/sessions.hpp"
#include "persistence/schema.hpp"

namespace holdfast {

namespace {

std::string upsert_sql(const table_info& table) {
  const std::span columns{table.columns};
  const auto& layout = table.layout;
  std::vector<std::string> updates;
  for (const auto column : columns.subspan(layout.fixed))
    updates.push_back(fmt::format("{0} = excluded.{0}", column));
  const bool fenced = std::ranges::contains(columns, "owner");
  return fmt::format("INSERT INTO {} ({}) VALUES ({}) ON CONFLICT ({}) DO {}", layout.name,
                     fmt::join(columns, ", "), fmt::join(std::vector(columns.size(), '?'), ", "),
                     fmt::join(columns.first(layout.key), ", "),
                     updates.empty() ? "NOTHING"
                                     : fmt::format("UPDATE SET {}{}", fmt::join(updates, ", "),
                                                   fenced ? " WHERE excluded.owner >= owner" : ""));
}

std::string delete_sql(const change& next) {
  const auto columns = std::span{next.table->columns}.first(next.cells.size());
  return fmt::format("DELETE FROM {} WHERE {} = ?", next.table->layout.name, fmt::join(columns, " = ? AND "));
}

/// Whether one append is to blame, and not the disk.
bool is_callers_fault(const SQLite::Exception& fault) {
  const int code = fault.getErrorCode() & 0xFF;
  return code == SQLITE_CONSTRAINT || code == SQLITE_TOOBIG || code == SQLITE_MISMATCH ||
         code == SQLITE_ERROR;
}

std::optional<turn_row> holder_of_run_id(database& db, const change& refused) {
  if (refused.table != &table_of<turn_row>()) return std::nullopt;
  auto cells = refused.cells;
  const auto turn = from_cells<turn_row>(cells);
  auto holder = find_turn(db, turn.run);
  return holder && holder->id != turn.id ? holder : std::nullopt;
}

} // namespace

store::store(std::filesystem::path file) : file_(std::move(file)) {
  if (std::error_code ignored; std::filesystem::exists(restore_under_way(file_), ignored))
    throw storage_error("a restore has not finished; run `holdfast restore` again");
  open();
}

store::~store() = default;

void store::open() try {
  db_ = std::make_unique<database>(file_, database::access::write);
  check_schema(*db_);
  // A longer WAL lets a checkpoint write a busy page once instead of many times.
  db_->connection().exec(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
      "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432; PRAGMA temp_store = MEMORY;"
      "PRAGMA cache_size = -8000");
  back_up_before_migration(*db_, file_);
  migrate(*db_);
} catch (const SQLite::Exception& fault) {
  throw storage_error(
      fmt::format("cannot use {}: {}; it has been left as it is", file_.string(), fault.what()));
}

void store::reopen() {
  upserts_.clear();
  db_.reset();
  open();
}

std::vector<verdict> store::commit(std::span<const append> appends) try {
  // Savepoints copy pages, so they are kept for the rare batch that holds a bad append.
  db_->execute("BEGIN IMMEDIATE");
  for (const auto& changes : appends) {
    if (try_apply(changes)) {
      db_->execute("ROLLBACK");
      return commit_one_by_one(appends);
    }
  }
  db_->execute("COMMIT");
  return std::vector<verdict>(appends.size());
} catch (const SQLite::Exception& fault) {
  throw storage_error(fmt::format("cannot write {}: {}", file_.string(), fault.what()));
}

std::vector<verdict> store::commit_one_by_one(std::span<const append> appends) {
  std::vector<verdict> verdicts;
  db_->execute("BEGIN IMMEDIATE");
  for (const auto& changes : appends) {
    db_->execute("SAVEPOINT append");
    if (verdicts.emplace_back(try_apply(changes))) db_->execute("ROLLBACK TO append");
    db_->execute("RELEASE append");
  }
  db_->execute("COMMIT");
  return verdicts;
}

verdict store::try_apply(const append& changes) {
  for (const auto& next : changes) {
    try {
      if (!apply(next)) return refusal{fmt::format("a row of {} has a newer owner", next.table->layout.name)};
    } catch (const SQLite::Exception& fault) {
      if (!is_callers_fault(fault)) throw;
      return refusal{fault.what(), holder_of_run_id(*db_, next)};
    }
  }
  return std::nullopt;
}

bool store::apply(const change& next) {
  if (next.action == change::kind::erase) {
    db_->execute(delete_sql(next), next.cells);
    return true;
  }
  auto& upsert = upserts_[next.table];
  if (!upsert) upsert = &db_->prepared(upsert_sql(*next.table));
  const bool immutable = next.table->layout.fixed == next.table->columns.size();
  return db_->execute(*upsert, next.cells) > 0 || immutable;
}

} // namespace holdfast
