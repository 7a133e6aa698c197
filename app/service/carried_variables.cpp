#include "app/service/carried_variables.hpp"

#include "config/loader.hpp"
#include "config/variables.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// Libraries and agents' commands read these from the process, and not from `.env`.
constexpr std::array process_variables{
    "PATH",        "LANG",        "LC_ALL",    "TZ",        "SSL_CERT_FILE", "SSL_CERT_DIR", "http_proxy",
    "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy",      "NO_PROXY"};

void carry_process_variables(carried_variables& carried, const state_paths& paths) {
  carried.open["HOME"] = paths.home;
  if (paths.config_required) carried.open["HOLDFAST_CONFIG_PATH"] = paths.config;
  for (const std::string name : process_variables) {
    const auto value = process_environment(name);
    if (!value) continue;
    if ((name.ends_with("_proxy") || name.ends_with("_PROXY")) && value->contains('@'))
      carried.warnings.push_back(fmt::format(
          "{} holds a password, so it is not in the unit. Give it to the service with EnvironmentFile=.",
          name));
    else
      carried.open[name] = *value;
  }
}

} // namespace

result<carried_variables> variables_to_carry(const state_paths& paths) {
  std::map<std::string, std::string> read;
  const auto config = load_settings(paths, [&read](const std::string& name) {
    auto value = process_environment(name);
    if (value) read[name] = *value;
    return value;
  });
  if (!config) return std::unexpected{config.error()};

  carried_variables carried;
  carry_process_variables(carried, paths);
  auto& text = carried.env_file_text = read_config_file(env_file(paths)).value_or("");
  auto kept = parse_env_file(text).value_or(std::map<std::string, std::string>{});
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  for (const auto& [name, value] : read) {
    if (carried.open.contains(name) || kept[name] == value) continue;
    if (!kept[name].empty()) {
      carried.warnings.push_back(
          fmt::format("The service takes {} from {}, where it differs from this shell's.", name,
                      env_file(paths).string()));
      continue;
    }
    if (!is_valid_utf8(value))
      return failure(error_code::invalid,
                     fmt::format("the value of {} is not UTF-8, and cannot be written to {}", name,
                                 env_file(paths).string()));
    text += format_env_line(name, value);
    carried.added.push_back(name);
  }
  return carried;
}

} // namespace holdfast
