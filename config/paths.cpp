#include "config/paths.hpp"

#include <cstdlib>

#include <pwd.h>
#include <unistd.h>

namespace holdfast {

namespace fs = std::filesystem;

namespace {

fs::path home_folder(const environment& variables) {
  if (const auto home = variables("HOME")) return fs::absolute(*home);
  const passwd* account = ::getpwuid(::getuid());
  return account ? account->pw_dir : "/";
}

} // namespace

std::optional<std::string> process_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value && *value) return value;
  return std::nullopt;
}

fs::path resolve_path(const std::string& text, const fs::path& home, const fs::path& base) {
  const bool from_home = text == "~" || text.starts_with("~/");
  const auto path =
      fs::absolute(from_home ? fs::path{home.string() + text.substr(1)} : base / text).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

state_paths find_paths(const std::string& config_option, const environment& variables) {
  state_paths paths{.home = home_folder(variables)};
  paths.state = resolve_path(variables("HOLDFAST_STATE_DIR").value_or("~/.holdfast"), paths.home, {});
  const auto named = config_option.empty() ? variables("HOLDFAST_CONFIG_PATH") : config_option;
  paths.config = named ? resolve_path(*named, paths.home, {}) : paths.state / "holdfast.json";
  paths.config_required = named.has_value();
  return paths;
}

} // namespace holdfast
