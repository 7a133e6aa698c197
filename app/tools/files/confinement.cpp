#include "app/tools/files/confinement.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "config/variables.hpp"

namespace holdfast {

namespace {

namespace fs = std::filesystem;

/// Follows every link that exists, and ends in no slash.
fs::path real_path(const fs::path& path, std::error_code& fault) {
  auto real = fs::weakly_canonical(path, fault);
  return real.has_filename() ? real : real.parent_path();
}

fs::path real_path(const fs::path& path) {
  std::error_code fault;
  auto real = real_path(path, fault);
  return fault ? path : real;
}

bool starts_with(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

std::array<fs::path, 5> own_files(const state_paths& gateway) {
  return {gateway.database(), gateway.token(), gateway.lock(), gateway.config, env_file(gateway)};
}

bool is_own_path(const fs::path& real, const fs::path& root, const state_paths& gateway) {
  // A workspace may hold the state folder, or be it, or lie inside it.
  const auto state = real_path(gateway.state);
  if (starts_with(real, state) &&
      (!starts_with(root, state) || starts_with(real, real_path(gateway.spool())) ||
       starts_with(real, real_path(gateway.prompts())) || starts_with(real, state / "backups")))
    return true;
  return std::ranges::any_of(own_files(gateway), [&](const fs::path& file) {
    // With their side files and backups, such as `-wal` and `.bak`.
    const auto own = real_path(file).string();
    return real == own || real.native().starts_with(own + '-') || real.native().starts_with(own + '.');
  });
}

bool is_reserved_for_owner(const fs::path& real, const fs::path& workspace, file_use use) {
  const auto among = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(
        names, [&](const char* name) { return starts_with(real, real_path(workspace / name)); });
  };
  return among({"USER.md", "BOOTSTRAP.md", "MEMORY.md", "memory"}) ||
         (use != file_use::read &&
          among({"AGENTS.md", "TOOLS.md", "SOUL.md", "IDENTITY.md", "skills", ".agents"}));
}

file_descriptor step_into(int folder, const fs::path& name, int flags) {
  return file_descriptor{::openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC | flags)};
}

fs::path handle_of(const file_descriptor& descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor.get());
}

/// Follows no link, since `relative` had none a moment ago.
result<done> walk(confined_path& place, const fs::path& root, const fs::path& relative, file_use use) {
  if (use == file_use::create)
    if (auto made = make_directories(root); !made) return made;
  place.folder = step_into(AT_FDCWD, root, O_DIRECTORY);
  for (const auto& part : relative.parent_path()) {
    if (!place.folder) break;
    if (use == file_use::create && ::mkdirat(place.folder.get(), part.c_str(), 0777) == 0)
      if (auto synced = sync_directory(handle_of(place.folder)); !synced) return synced;
    place.folder = step_into(place.folder.get(), part, O_DIRECTORY);
  }
  place.name = relative.filename();
  if (place.folder) place.target = step_into(place.folder.get(), place.name, 0);
  const bool missing = !place.target && errno == ENOENT && (place.folder || use != file_use::create);
  if (!missing && (!place.target || ::fstat(place.target.get(), &place.facts) != 0))
    return file_failure("reach", place.shown);
  return done{};
}

} // namespace

bool is_own_file(const struct stat& facts, const state_paths& gateway) {
  const auto same_as = [&](const fs::path& file) {
    struct stat own{};
    return ::stat(file.c_str(), &own) == 0 && own.st_dev == facts.st_dev && own.st_ino == facts.st_ino;
  };
  const auto database = real_path(gateway.database()).string();
  return std::ranges::any_of(own_files(gateway), same_as) || same_as(database + "-wal") ||
         same_as(database + "-shm");
}

fs::path confined_path::folder_handle() const {
  return handle_of(folder);
}

fs::path confined_path::target_handle() const {
  return handle_of(target);
}

result<done> confined_path::require_file() const {
  if (!target) return failure(error_code::not_found, shown + " does not exist");
  if (S_ISDIR(facts.st_mode)) return failure(error_code::invalid, shown + " is a folder");
  if (!S_ISREG(facts.st_mode)) return failure(error_code::invalid, shown + " is not a regular file");
  return done{};
}

result<confined_path> confine(const file_limits& limits, std::string_view path, file_use use) {
  if (path.size() >= PATH_MAX || path.contains('\0'))
    return failure(error_code::invalid, "the path is too long, or holds a NUL character");
  confined_path place;
  place.shown = path.empty() ? "." : std::string{path};
  const auto refuse = [&](std::string_view why) {
    return failure(error_code::invalid, fmt::format("{} is refused: {}", place.shown, why));
  };
  constexpr std::string_view own = "it is one of the gateway's own files";

  // Only `~` is expanded here, for `..` after a link means the parent of the link's target.
  const bool from_home = path == "~" || path.starts_with("~/");
  std::error_code fault;
  const auto real = real_path(
      from_home ? fs::path{limits.gateway.home.string().append(path.substr(1))} : limits.workspace / path,
      fault);
  if (fault) return refuse(fault.message());
  auto root = real_path(limits.workspace);
  if (const auto skills = real_path(limits.gateway.skills());
      use == file_use::read && starts_with(real, skills))
    root = skills;
  if (is_own_path(real, root, limits.gateway)) return refuse(own);
  if (!starts_with(real, root)) return refuse("it is outside the workspace");
  if (!limits.for_owner && is_reserved_for_owner(real, limits.workspace, use))
    return refuse("only a turn of the gateway's owner may do this with the agent's memory and instructions");

  if (auto reached = walk(place, root, real.lexically_relative(root), use); !reached)
    return std::unexpected{reached.error()};
  if (!place.target) return place;
  if (S_ISLNK(place.facts.st_mode)) return refuse("it is a link that cannot be followed");
  if (is_own_file(place.facts, limits.gateway)) return refuse(own);
  if (S_ISREG(place.facts.st_mode) && place.facts.st_nlink > 1)
    return refuse("it has other hard links, which may be outside the workspace");
  return place;
}

} // namespace holdfast
