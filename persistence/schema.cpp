#include "persistence/schema.hpp"

#include <SQLiteCpp/SQLiteCpp.h>

namespace holdfast {

namespace {

/// "Hold", in SQLite's header.
constexpr int application_id = 0x486F6C64;

constexpr std::string_view scripts[] = {
#include "migrations.inc"
};

} // namespace

std::span<const std::string_view> migrations() {
  return scripts;
}

int check_schema(database& db, std::span<const std::string_view> known) {
  const auto& file = db.connection().getFilename();
  const bool empty = db.query<int>("SELECT count(*) FROM sqlite_schema").front() == 0;
  if (!empty && db.query<int>("PRAGMA application_id").front() != application_id)
    throw storage_error(fmt::format("{} is not a Holdfast database", file));
  const int version = db.query<int>("PRAGMA user_version").front();
  if (version < 0) throw storage_error(fmt::format("{} is not a Holdfast database", file));
  if (version > std::ssize(known))
    throw storage_error(
        fmt::format("{} has schema version {}, but this Holdfast knows only up to {}; "
                    "install the newer release again",
                    file, version, known.size()));
  return version;
}

void migrate(database& db, std::span<const std::string_view> known) {
  const auto missing = known.subspan(check_schema(db, known));
  if (missing.empty()) return;
  SQLite::Transaction transaction{db.connection()};
  for (const auto script : missing) db.connection().exec(std::string{script});
  db.connection().exec(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, known.size()));
  transaction.commit();
}

} // namespace holdfast
