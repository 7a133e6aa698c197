#pragma once

#include "config/loader.hpp"

namespace holdfast {

using variable_map = std::map<std::string, std::string>;

inline environment environment_of(variable_map variables) {
  return [variables = std::move(variables)](const std::string& name) -> std::optional<std::string> {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional{found->second};
  };
}

inline const state_paths test_paths{.home = "/no/home", .state = "/no/state", .config = "/no/etc/c.json"};

inline loaded_settings load(std::string text, variable_map variables = {}) {
  auto loaded = parse_settings(std::move(text), test_paths, environment_of(std::move(variables)));
  if (!loaded) throw std::runtime_error(loaded.error().message);
  return std::move(*loaded);
}

/// Empty if the text is accepted.
inline std::string fault_of(std::string text, variable_map variables = {}) {
  const auto loaded = parse_settings(std::move(text), test_paths, environment_of(std::move(variables)));
  return loaded ? "" : loaded.error().message;
}

inline const agent_settings& main_agent(const loaded_settings& loaded) {
  return *loaded.values.agent(loaded.values.default_agent);
}

} // namespace holdfast
