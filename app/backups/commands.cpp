// `holdfast backup` and `holdfast restore`
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "app/backups/backup.hpp"
#include "app/backups/restore.hpp"
#include "app/backups/tree_copy.hpp"
#include "app/cli/local_state.hpp"
#include "app/cli/output.hpp"
#include "app/io/time_text.hpp"
#include "persistence/copies.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

/// Not the idle classes: a backup that starves keeps its snapshot, and the gateway's WAL grows meanwhile.
void give_way_to_the_gateway() {
  constexpr int niceness = 15;
  // As in <linux/ioprio.h>, which is not valid C++.
  constexpr int one_process = 1;
  constexpr int lowest_best_effort = (2 << 13) | 7;
  ::setpriority(PRIO_PROCESS, 0, niceness);
  ::syscall(SYS_ioprio_set, one_process, 0, lowest_best_effort);
}

fs::path named_path(invocation& call) {
  if (call.text("path").empty()) throw command_failure("the path is empty", exit_status::usage);
  return resolve_path(call.text("path"), call.paths().home, {});
}

fs::path backup_target(invocation& call) {
  if (!call.has("path")) return dated_path(backups_folder(call.paths().database()), "holdfast");
  auto named = named_path(call);
  if (!fs::exists(fs::symlink_status(named))) return named;
  if (!fs::is_directory(named) || fs::exists(named / database_name))
    throw command_failure(fmt::format("{} exists, and a backup replaces nothing", named.string()));
  return dated_path(named, "holdfast");
}

void warn_of(std::string_view heading, const std::vector<std::string>& warnings) {
  for (const auto& warning : warnings) fmt::print(stderr, "holdfast: {}{}\n", heading, printable(warning));
}

void back_up(invocation& call) {
  const auto& paths = local_state(call);
  give_way_to_the_gateway();
  // The write fails instead, and the draft is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  const auto report =
      make_backup(paths, backup_target(call),
                  call.has("no-workspaces") ? backup_scope::without_workspaces : backup_scope::everything);
  warn_of("not in the backup: ", report.warnings);
  call.show(to_json(report), [&] {
    print_line(fmt::format("Backed up {} file(s), {:.1f} MB, to {}", report.files,
                           static_cast<double>(report.bytes) / 1e6, report.path));
  });
}

void restore(invocation& call) {
  const auto& paths = local_state(call);
  const auto report = restore_backup(paths, named_path(call));
  warn_of("", report.warnings);
  call.show(to_json(report), [&] {
    print_line(fmt::format("Restored {}{}.", paths.state.string(),
                           report.created_at ? " as of " + local_time(*report.created_at) : ""));
    if (report.set_aside) print_line("What it replaced is in " + *report.set_aside);
    print_line("Work that was unfinished in the backup gets a notice at the next start, and does not run.");
  });
}

} // namespace

void add_backup_commands(command_list& commands) {
  commands.push_back(
      {.words = "backup",
       .summary = "Save the database, attachments, config and workspaces, also while the gateway runs",
       .arguments = {{"path",
                      "A new folder, or a folder to make it in (default: backups in the state folder)",
                      occurs::optional}},
       .options = {{"no-workspaces", "", "Leave the agents' workspaces out"}},
       .run = back_up});
  commands.push_back({.words = "restore",
                      .summary = "Bring a backup back, and set the present state aside",
                      .arguments = {{"path", "A backup, a copy of a state folder, or a database file"}},
                      .run = restore});
}

} // namespace holdfast
