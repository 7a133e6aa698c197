// A restore is prepared and checked in a draft. Renaming the draft commits it: from then on the store does
// not open, and the exchange of files can be continued from any point.
#include "app/backups/restore.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "app/backups/draft_folder.hpp"
#include "app/backups/tree_copy.hpp"
#include "app/cli/command.hpp"
#include "app/gateway/gateway.hpp"
#include "messages/text.hpp"
#include "persistence/copies.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

constexpr auto incoming_name = "incoming";
constexpr auto outgoing_name = "outgoing";

std::vector<fs::path> names_in(const fs::path& folder) {
  std::vector<fs::path> names;
  if (!fs::exists(folder)) return names;
  for (const auto& item : fs::directory_iterator{folder}) names.push_back(item.path().filename());
  return names;
}

tree_copy copy_into(const fs::path& folder) {
  return {folder, draft_folder::is_draft};
}

void require_all_read(const tree_copy& copy) {
  if (!copy.unreadable.empty()) throw command_failure("cannot read " + copy.unreadable.front());
}

std::optional<backup_manifest> manifest_of(const fs::path& source) {
  if (!fs::is_directory(source) || !is_there(source / manifest_name)) return std::nullopt;
  const auto manifest =
      parse_json(or_fail(read_file(source / manifest_name))).and_then(from_json<backup_manifest>);
  if (!manifest)
    throw command_failure(
        fmt::format("the backup is damaged: {}: {}", manifest_name, manifest.error().message));
  if (manifest->files.empty()) throw command_failure("this backup was never finished");
  return *manifest;
}

/// The source is only read, and what is checked is the copy that will be used.
void fetch(const fs::path& source, const std::optional<backup_manifest>& manifest, const fs::path& incoming) {
  const bool is_folder = fs::is_directory(source);
  const auto database = is_folder ? source / database_name : source;
  if (!fs::is_regular_file(database))
    throw command_failure(
        fmt::format("{} is not a backup: there is no file {}", source.string(), database.string()));
  auto copy = copy_into(incoming);
  copy.add(database, database_name);
  // The last commits of a gateway that crashed are only there.
  copy.add(database.string() + "-wal", std::string{database_name} + "-wal");
  for (const auto& name : is_folder ? names_in(source) : std::vector<fs::path>{})
    if (!stays_in_place(name) && name != database_name && name != manifest_name)
      copy.add(source / name, name);
  require_all_read(copy);
  if (!manifest) return;
  for (const auto& [name, digest] : manifest->files) {
    const auto found = copy.digests.find(name);
    if (found == copy.digests.end() || found->second != digest)
      throw command_failure(fmt::format("the backup is damaged: {} {}", name,
                                        found == copy.digests.end() ? "is missing" : "has changed"));
  }
}

/// None if the present database is missing or cannot be read, which may be why it is being replaced.
boot_id last_boot_here(const state_paths& paths) try {
  database present{paths.database()};
  return highest_boot(present);
} catch (const std::exception&) {
  return {};
}

/// The user is told of the backup's own file, and not of its copy in the draft.
void adopt(const fs::path& copy, const fs::path& source, const copy_mark& mark) try {
  adopt_copy(copy, mark);
} catch (const storage_error& fault) {
  std::string message = fault.what();
  if (const auto at = message.find(copy.native()); at != std::string::npos)
    message.replace(at, copy.native().size(), source.native());
  throw command_failure(message);
}

/// Outside the state folder nothing is replaced, since it may be newer, or another program's too.
void put_back_outside(const fs::path& saved, const fs::path& place, const fs::path& in_backup,
                      restore_report& report) try {
  if (is_there(place) && !(fs::is_directory(place) && fs::is_empty(place)))
    throw command_failure("it exists");
  draft_folder draft{place.parent_path()};
  auto copy = copy_into(draft.path());
  copy.add(saved, incoming_name);
  require_all_read(copy);
  move_durably(draft.path() / incoming_name, place);
} catch (const std::exception& fault) {
  report.warnings.push_back(valid_utf8(fmt::format("{} was left as it is ({}); the backup's copy is {}",
                                                   place.string(), fault.what(), in_backup.string())));
}

void take_out_what_lies_outside(const state_paths& paths, const fs::path& source,
                                const backup_manifest& manifest, const fs::path& incoming,
                                restore_report& report) {
  for (const auto& name : names_in(incoming / outside_name))
    if (const auto place = manifest.workspaces.find(name); place != manifest.workspaces.end())
      put_back_outside(incoming / outside_name / name, resolve_path(place->second, paths.home, paths.home),
                       source / outside_name / name, report);
  if (!manifest.workspaces.empty()) fs::remove_all(incoming / outside_name);
  if (paths.config == paths.state / config_name || !is_there(incoming / config_name)) return;
  put_back_outside(incoming / config_name, paths.config, source / config_name, report);
  fs::remove(incoming / config_name);
}

/// Found only in the exchange, it would leave a restore that can be neither finished nor undone.
void refuse_mount_point(const fs::path& replaced) {
  struct statx facts{};
  if (::statx(AT_FDCWD, replaced.c_str(), AT_SYMLINK_NOFOLLOW, 0, &facts) == 0 &&
      facts.stx_attributes & STATX_ATTR_MOUNT_ROOT)
    throw command_failure(fmt::format("{} is a mount point, which a restore cannot replace; unmount it first",
                                      replaced.string()));
}

fs::path put_aside(const state_paths& paths, const fs::path& outgoing) try {
  const auto backups = backups_folder(paths.database());
  or_fail(make_directories(backups));
  auto place = dated_path(backups, "before-restore");
  move_durably(outgoing, place);
  return place;
} catch (const std::exception&) {
  if (!is_there(outgoing)) throw;
  // The backups may be on another disk, and the restore is committed. Backups leave this name out too.
  auto place = dated_path(paths.state, std::string{database_name} + "-before-restore");
  move_durably(outgoing, place);
  return place;
}

/// Carries out the restore that was committed, if there is one. Returns where the replaced files went.
std::optional<fs::path> exchange_files(const state_paths& paths) {
  const auto work = restore_under_way(paths.database());
  if (!is_there(work)) return std::nullopt;
  const auto incoming = work / incoming_name;
  const auto outgoing = work / outgoing_name;
  std::optional<fs::path> set_aside;
  if (is_there(outgoing)) {
    auto replaced = names_in(incoming);
    for (const auto* suffix : {"-wal", "-shm", "-journal"})
      replaced.emplace_back(std::string{database_name} + suffix);
    for (const auto& name : replaced)
      if (is_there(paths.state / name)) move_durably(paths.state / name, outgoing / name);
    if (fs::is_empty(outgoing)) {
      fs::remove(outgoing);
      or_fail(sync_directory(work));
    } else {
      set_aside = put_aside(paths, outgoing);
    }
  }
  for (const auto& name : names_in(incoming)) move_durably(incoming / name, paths.state / name);
  fs::remove_all(work);
  or_fail(sync_directory(paths.state));
  return set_aside;
}

} // namespace

restore_report restore_backup(const state_paths& paths, const fs::path& source) {
  if (!fs::exists(source)) throw command_failure(fmt::format("there is no backup {}", source.string()));
  const auto seat = take_seat(paths);
  if (!seat && seat.error().code == error_code::conflict)
    throw command_failure("a gateway is running on the state folder; `holdfast gateway stop` stops it");
  if (!seat) throw command_failure(seat.error().message);
  const auto earlier_set_aside = exchange_files(paths);

  const auto manifest = manifest_of(source);
  draft_folder draft{paths.state};
  const auto incoming = draft.path() / incoming_name;
  or_fail(make_directories(incoming));
  or_fail(make_directories(draft.path() / outgoing_name));
  fetch(source, manifest, incoming);
  for (const auto& name : names_in(incoming)) refuse_mount_point(paths.state / name);
  adopt(incoming / database_name, source, {wall_now(), last_boot_here(paths)});

  restore_report report{.created_at = manifest ? std::optional{manifest->created_at} : std::nullopt};
  take_out_what_lies_outside(paths, source, manifest.value_or(backup_manifest{}), incoming, report);
  or_fail(sync_directory(incoming));
  draft.publish(restore_under_way(paths.database()));
  const auto set_aside = exchange_files(paths);
  // After an interrupted restore, it is the first of the two that holds what the user had.
  if (const auto& folder = earlier_set_aside ? earlier_set_aside : set_aside)
    report.set_aside = valid_utf8(folder->native());
  return report;
}

} // namespace holdfast
