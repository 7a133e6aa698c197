#include "app/backups/backup.hpp"

#include "app/backups/draft_folder.hpp"
#include "app/backups/tree_copy.hpp"
#include "app/cli/command.hpp"
#include "app/gateway/version.hpp"
#include "app/io/files.hpp"
#include "config/loader.hpp"
#include "messages/text.hpp"
#include "persistence/copies.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

/// By agent, and each folder once.
std::map<std::string, fs::path> workspaces_of(const state_paths& paths, backup_report& report) {
  const auto config = load_settings(paths);
  if (!config) {
    report.warnings.push_back("workspaces outside the state folder, since the config cannot be read: " +
                              config.error().message);
    return {};
  }
  std::map<std::string, fs::path> found;
  for (const auto& [id, agent] : config->values.resolved_agents)
    if (std::ranges::none_of(found, [&](const auto& other) { return other.second == agent.workspace; }))
      found.emplace(id.value, agent.workspace);
  return found;
}

std::string with_tilde(const fs::path& path, const fs::path& home) {
  const auto below = path.lexically_relative(home);
  return (below.empty() || *below.begin() == ".." ? path : "~" / below).string();
}

void write_manifest(const fs::path& folder, const backup_manifest& manifest) {
  or_fail(write_file_atomically(folder / manifest_name, json::serialize(to_json(manifest))));
}

} // namespace

backup_report make_backup(const state_paths& paths, const fs::path& target, backup_scope scope) {
  if (fs::exists(restore_under_way(paths.database())))
    throw command_failure("a restore has not finished; run `holdfast restore` again first");
  if (!fs::exists(paths.database()))
    throw command_failure(fmt::format("nothing to back up: there is no {}", paths.database().string()));
  backup_report report{.path = valid_utf8(target.native())};
  const auto workspaces = workspaces_of(paths, report);
  draft_folder draft{target.parent_path()};
  backup_manifest manifest{std::string{program_version()}, wall_now()};
  write_manifest(draft.path(), manifest);

  // The database comes first: an attachment is stored before the message that names it.
  database live{paths.database()};
  copy_database(live, draft.path() / database_name, wall_now());
  fs::permissions(draft.path() / database_name, fs::perms::owner_read | fs::perms::owner_write);

  // A workspace may hold the state folder, this draft, or earlier backups.
  tree_copy copy{
      draft.path(), [&](const fs::path& path) {
        std::error_code ignored;
        if (!fs::is_directory(path, ignored)) return false;
        if (draft_folder::is_draft(path) || fs::equivalent(path, paths.state, ignored)) return true;
        if (std::ranges::any_of(workspaces, [&](const auto& other) { return other.second == path; }))
          return scope == backup_scope::without_workspaces;
        return fs::exists(path / manifest_name, ignored) && fs::exists(path / database_name, ignored);
      }};
  copy.include(database_name);
  copy.add(paths.config, config_name);
  for (const auto& item : fs::directory_iterator{paths.state}) {
    const auto name = item.path().filename();
    if (!stays_in_place(name) && name != database_name && name != manifest_name &&
        !fs::exists(draft.path() / name))
      copy.add(item, name);
  }
  or_fail(make_directories(draft.path() / paths.attachments().filename()));
  for (const auto& [agent, folder] : workspaces) {
    if (is_within(folder, paths.state) || folder.parent_path() == paths.state) continue;
    copy.add(folder, fs::path{outside_name} / agent);
    if (fs::exists(draft.path() / outside_name / agent))
      manifest.workspaces.emplace(agent, with_tilde(folder, paths.home));
  }

  report.files = std::ssize(copy.digests);
  report.bytes = static_cast<std::int64_t>(copy.bytes);
  std::ranges::move(copy.unreadable, std::back_inserter(report.warnings));
  manifest.files = std::move(copy.digests);
  write_manifest(draft.path(), manifest);
  draft.publish(target);
  return report;
}

} // namespace holdfast
