// Copies of the database, for backups and before migrations.
#pragma once

#include <filesystem>
#include <optional>

#include "messages/restore.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// Writes one snapshot of `source` to the new `file`, which ends up marked, checked and synced. It only reads
/// `source`, so a gateway may be running. Throws `storage_error`, and leaves the caller to remove the file.
void copy_database(database& source, const std::filesystem::path& file, wall_time now);

/// Checks that `file` is a whole database which this release can open, and marks it. Throws `storage_error`.
void adopt_copy(const std::filesystem::path& file, const copy_mark& mark);

/// Set until the first boot on a copy.
std::optional<copy_mark> find_copy_mark(database& db);

/// The highest boot that this store has had or knows of.
boot_id highest_boot(database& db);

/// Where backups go unless the user names a place.
std::filesystem::path backups_folder(const std::filesystem::path& database_file);

/// A folder that exists while a restore exchanges the files. The store does not open meanwhile.
std::filesystem::path restore_under_way(const std::filesystem::path& database_file);

/// Copies the database to its backups folder if a migration is about to change it. Safe to kill.
void back_up_before_migration(database& db, const std::filesystem::path& file);

} // namespace holdfast
