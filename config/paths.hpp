// Where a gateway keeps its files.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace holdfast {

/// Looks up an environment variable. An empty one counts as unset.
using environment = std::function<std::optional<std::string>(const std::string& name)>;

std::optional<std::string> process_environment(const std::string& name);

/// All absolute. Nothing here creates a file.
struct state_paths {
  std::filesystem::path home;
  std::filesystem::path state;
  std::filesystem::path config;
  /// The user named the config file, so a missing one is a fault.
  bool config_required{};

  std::filesystem::path database() const { return state / "holdfast.db"; }
  std::filesystem::path lock() const { return state / "holdfast.lock"; }
  std::filesystem::path token() const { return state / "token"; }
  std::filesystem::path spool() const { return state / "spool"; }
  std::filesystem::path attachments() const { return state / "attachments"; }
  std::filesystem::path prompts() const { return state / "prompts"; }
  std::filesystem::path logs() const { return state / "logs"; }
  std::filesystem::path skills() const { return state / "skills"; }
  std::filesystem::path default_workspace() const { return state / "workspace"; }
};

/// `config_option` is the value of `--config`, or empty. It beats HOLDFAST_CONFIG_PATH.
state_paths find_paths(const std::string& config_option = {},
                       const environment& variables = process_environment);

/// Expands a leading `~`, and takes a relative path as relative to `base`.
std::filesystem::path resolve_path(const std::string& text, const std::filesystem::path& home,
                                   const std::filesystem::path& base);

} // namespace holdfast
