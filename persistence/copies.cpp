#include "persistence/copies.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include "messages/log.hpp"
#include "persistence/queries/diagnosis.hpp"
#include "persistence/schema.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

/// A commit of the gateway may have to wait for all that is unsynced on its disk, so that is kept small.
constexpr int pages_per_sync = 128;

void sync_what_is_written(SQLite::Database& copy) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(copy.getHandle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (const int code = file->pMethods->xSync(file, SQLITE_SYNC_NORMAL); code != SQLITE_OK)
    throw SQLite::Exception(sqlite3_errstr(code), code);
}

void copy_pages(database& source, const fs::path& file) {
  database copy{file, database::access::write};
  copy.connection().exec("PRAGMA journal_mode = OFF; PRAGMA cache_size = 16");
  // Without one snapshot for all steps, each commit of the gateway would make the copy begin again.
  source.read_consistently([&] {
    check_schema(source);
    SQLite::Backup backup{copy.connection(), source.connection()};
    while (backup.executeStep(pages_per_sync) != SQLITE_DONE) sync_what_is_written(copy.connection());
  });
}

void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int cause = descriptor >= 0 && ::fsync(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) ::close(descriptor);
  if (cause != 0) throw fs::filesystem_error("cannot sync", folder, {cause, std::generic_category()});
}

void remove_database(const fs::path& file) {
  std::error_code ignored;
  for (const auto* suffix : {"-wal", "-shm", "-journal", ""}) fs::remove(file.string() + suffix, ignored);
}

} // namespace

void copy_database(database& source, const fs::path& file, wall_time now) try {
  copy_pages(source, file);
  adopt_copy(file, {.copied_at = now});
} catch (const SQLite::Exception& fault) {
  throw storage_error(fmt::format("cannot copy {}: {}", source.connection().getFilename(), fault.what()));
}

void adopt_copy(const fs::path& file, const copy_mark& mark) try {
  database copy{file, database::access::write};
  if (check_schema(copy) == 0) throw storage_error(fmt::format("{} is empty", file.string()));
  if (const auto damage = find_damage(copy))
    throw storage_error(fmt::format("{} is damaged: {}", file.string(), *damage));
  // Without a WAL it is one file, which can be read on a read-only disk.
  copy.connection().exec("PRAGMA synchronous = FULL; PRAGMA journal_mode = DELETE");
  SQLite::Transaction marking{copy.connection()};
  const auto replaced_boot = std::max(mark.replaced_boot, highest_boot(copy));
  // The table is in no migration, since a copy of any schema version needs it.
  copy.connection().exec(
      "DROP TABLE IF EXISTS copy_mark;"
      "CREATE TABLE copy_mark (copied_at INTEGER PRIMARY KEY, replaced_boot INTEGER NOT NULL) STRICT");
  copy.execute("INSERT INTO copy_mark VALUES (?, ?)", put(copy_mark{mark.copied_at, replaced_boot}).cells);
  marking.commit();
} catch (const SQLite::Exception& fault) {
  throw storage_error(fmt::format("cannot use {}: {}", file.string(), fault.what()));
}

std::optional<copy_mark> find_copy_mark(database& db) {
  if (!db.connection().tableExists("copy_mark")) return std::nullopt;
  return db.select_one<copy_mark>("");
}

boot_id highest_boot(database& db) {
  return std::max(db.query<boot_id>("SELECT coalesce(max(id), 0) FROM boots").front(),
                  find_copy_mark(db).value_or(copy_mark{}).replaced_boot);
}

fs::path backups_folder(const fs::path& database_file) {
  return database_file.parent_path() / "backups";
}

fs::path restore_under_way(const fs::path& database_file) {
  return database_file.string() + "-restoring";
}

void back_up_before_migration(database& db, const fs::path& file) {
  const int version = check_schema(db);
  if (version == 0 || version == std::ssize(migrations())) return;
  const auto folder = backups_folder(file);
  const auto backup = folder / fmt::format("schema-{}.db", version);
  const fs::path draft = backup.string() + ".partial";
  try {
    fs::create_directories(folder);
    fs::permissions(folder, fs::perms::owner_all);
    remove_database(draft);
    copy_database(db, draft, wall_now());
    fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write);
    fs::rename(draft, backup);
    sync_folder(folder);
    sync_folder(folder.parent_path());
  } catch (const std::exception& fault) {
    remove_database(draft);
    throw storage_error(fmt::format("{} needs a backup before it is migrated, and has been left as it is: {}",
                                    file.string(), fault.what()));
  }
  log_scope{"journal"}.info("migrating the database from schema version {}; its backup is {}", version,
                            backup.string());
}

} // namespace holdfast
