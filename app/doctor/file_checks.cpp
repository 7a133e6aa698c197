#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "app/doctor/checks.hpp"
#include "app/io/files.hpp"
#include "app/io/shell_word.hpp"
#include "config/loader.hpp"
#include "persistence/queries/diagnosis.hpp"
#include "persistence/schema.hpp"

namespace holdfast {

namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t mebibyte = 1024 * 1024;

bool is_present(const fs::path& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

/// Where a path that does not exist yet would be made.
fs::path nearest_present(fs::path path) {
  while (!is_present(path) && path.has_relative_path()) path = path.parent_path();
  return path;
}

bool has_any(const fs::path& path, mode_t bits) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 && (facts.st_mode & bits) != 0;
}

void check_folder(check_report& report, const fs::path& folder, std::string_view role) {
  const auto nearest = nearest_present(folder);
  if (!fs::is_directory(nearest))
    report.problem(fmt::format("{} is a file, but {} needs a folder there", nearest.string(), role),
                   "move that file away");
  else if (::access(nearest.c_str(), R_OK | W_OK | X_OK) != 0)
    report.problem(fmt::format("this user cannot write to {}, {}", folder.string(), role),
                   fmt::format("run doctor as the gateway's user, or: sudo install -d -m 700 -o \"$USER\" {}",
                               shell_word(folder)));
}

void check_private(check_report& report, const fs::path& path, std::string_view holds) {
  if (has_any(path, S_IRWXG | S_IRWXO))
    report.problem(fmt::format("other users have access to {}, which holds {}", path.string(), holds),
                   "chmod go-rwx " + shell_word(path));
}

bool spells_out_a_secret(const fs::path& file, const settings& config) {
  const auto text = read_file(file).value_or("");
  return std::ranges::any_of(config.secrets,
                             [&](const std::string& secret) { return text.contains(secret); });
}

void check_contents(check_report& report, database& db) {
  const auto waiting = count_backlog(db);
  if (const auto count = waiting.failed_replies + waiting.unknown_replies; count > 0)
    report.warning(fmt::format("replies that failed, or may not have arrived: {}", count),
                   "see `holdfast outbox list`, then retry or drop each");
  if (waiting.failing_jobs > 0)
    report.warning(fmt::format("scheduled jobs whose last run failed: {}", waiting.failing_jobs),
                   "find them with `holdfast cron list`; `holdfast cron runs` says why");
}

} // namespace

std::optional<settings> check_config(check_report report, const state_paths& paths) {
  auto loaded = load_settings(paths);
  if (!loaded) {
    report.problem(loaded.error().message, "correct it; `holdfast config validate` checks the file again");
    return std::nullopt;
  }
  for (const auto& warning : loaded->warnings)
    report.warning(warning, "correct or remove that in " + paths.config.string());
  if (loaded->values.gateway.bind != bind_mode::loopback)
    report.warning("gateway.bind is not loopback, so the token may cross a network unencrypted",
                   "set it to \"loopback\", and reach the gateway through an SSH tunnel or a TLS proxy");
  report.ok_if_nothing_found(is_present(paths.config) ? paths.config.string() + " is valid"
                                                      : "there is no config file, so the defaults apply");
  return std::move(loaded->values);
}

void check_permissions(check_report report, const state_paths& paths, const std::optional<settings>& config) {
  check_folder(report, paths.state, "the state folder");
  check_private(report, paths.state, "every conversation");
  check_private(report, paths.token(), "the gateway's token");
  if (is_present(paths.database()) && ::access(paths.database().c_str(), R_OK | W_OK) != 0)
    report.problem("this user cannot write to " + paths.database().string(),
                   "sudo chown -R \"$USER\" " + shell_word(paths.state));
  // A private folder protects the files in it.
  if (has_any(paths.config.parent_path(), S_IXGRP | S_IXOTH)) {
    if (config && spells_out_a_secret(paths.config, *config))
      check_private(report, paths.config, "a secret");
    else if (has_any(paths.config, S_IWOTH))
      report.problem("any user can change " + paths.config.string(), "chmod o-w " + shell_word(paths.config));
  }
  if (config)
    for (const auto& [id, agent] : config->resolved_agents)
      check_folder(report, agent.workspace, fmt::format("the workspace of {}", id));
  report.ok_if_nothing_found("state and secrets are private, and workspaces are writable");
}

void check_disk(check_report report, const state_paths& paths) {
  const auto folder = nearest_present(paths.state);
  const auto free = fs::space(folder).available / mebibyte;
  const auto room = fmt::format(
      "{} free for {}", free < 10240 ? fmt::format("{} MiB", free) : fmt::format("{} GiB", free / 1024),
      paths.state.string());
  const std::string move_state = "point HOLDFAST_STATE_DIR at a local disk, and move the folder there";
  if (free < 64)
    report.problem("only " + room, "free some space; on a full disk the gateway refuses every message");
  else if (free < 1024)
    report.warning("only " + room, "free some space before the disk is full");
  struct statfs disk{};
  ::statfs(folder.c_str(), &disk);
  if (disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC)
    report.warning(paths.state.string() + " is in memory, so a reboot erases it", move_state);
  if (disk.f_type == NFS_SUPER_MAGIC || disk.f_type == CIFS_SUPER_MAGIC || disk.f_type == SMB2_SUPER_MAGIC)
    report.problem(
        paths.state.string() + " is on a network file system, where SQLite's locks are not reliable",
        move_state);
  report.ok_if_nothing_found(room);
}

void check_database(check_report report, const state_paths& paths) {
  const auto file = paths.database();
  if (!is_present(file)) return report.ok("there is none yet; the first start makes it");
  const auto restore =
      fmt::format("stop the gateway and restore a backup, or save what is left with: sqlite3 {} .recover",
                  shell_word(file));
  try {
    database db{file};
    const auto version = check_schema(db);
    if (const auto damage = find_damage(db))
      return report.problem(fmt::format("{} is damaged: {}", file.string(), *damage), restore);
    report.ok(
        fmt::format("{} is sound (schema {}, {} KiB)", file.string(), version, fs::file_size(file) / 1024));
    if (version == std::ssize(migrations())) check_contents(report, db);
  } catch (const storage_error& fault) {
    report.problem(fault.what(), "use the release and the user that wrote it, or another HOLDFAST_STATE_DIR");
  } catch (const std::exception& fault) {
    report.problem(fmt::format("{} cannot be read: {}", file.string(), fault.what()), restore);
  }
}

} // namespace holdfast
