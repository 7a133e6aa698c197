#pragma once

#include "config/settings/tools.hpp"
#include "config/settings/values.hpp"

namespace holdfast {

/// Written as "provider/id", or as an object.
struct model_choice {
  std::string primary;
  std::optional<std::vector<std::string>> fallbacks;
};
BOOST_DESCRIBE_STRUCT(model_choice, (), (primary, fallbacks))

struct model_alias {
  std::string alias;
};
BOOST_DESCRIBE_STRUCT(model_alias, (), (alias))

struct subagent_settings {
  bounded<1, 5> max_spawn_depth{2};
  bounded<1, 1000> max_children_per_agent{8};
};
BOOST_DESCRIBE_STRUCT(subagent_settings, (), (max_spawn_depth, max_children_per_agent))

struct agent_defaults {
  std::optional<path_setting> workspace;
  model_choice model;
  /// By `provider/id`.
  std::map<std::string, model_alias> models;
  std::optional<std::string> thinking_default;
  /// If set, the only skills that an agent sees.
  std::optional<std::vector<std::string>> skills;
  /// Do not create the instruction files in a new workspace.
  bool skip_bootstrap{};
  /// An IANA name. Empty means the machine's zone.
  std::string user_timezone;
  bounded<1> timeout_seconds{48 * 3600};
  bounded<1> max_concurrent{256};
  subagent_settings subagents;
};
BOOST_DESCRIBE_STRUCT(agent_defaults, (),
                      (workspace, model, models, thinking_default, skills, skip_bootstrap, user_timezone,
                       timeout_seconds, max_concurrent, subagents))

struct agent_entry {
  /// Only in `agents.list`; in `agents.entries` the key is the id.
  std::string id;
  /// The key is `default`.
  bool default_{};
  std::string name;
  std::optional<path_setting> workspace;
  std::optional<model_choice> model;
  std::optional<std::string> thinking_default;
  std::optional<std::vector<std::string>> skills;
  tools_settings tools;
};
BOOST_DESCRIBE_STRUCT(agent_entry, (),
                      (id, default_, name, workspace, model, thinking_default, skills, tools))

/// As written. `settings::agent` has the result.
struct agents_settings {
  agent_defaults defaults;
  std::map<std::string, agent_entry> entries;
  std::vector<agent_entry> list;
};
BOOST_DESCRIBE_STRUCT(agents_settings, (), (defaults, entries, list))

/// One agent, with the defaults and the global tool settings applied.
struct agent_settings {
  agent_id id;
  std::string name;
  std::filesystem::path workspace;
  /// `provider/id`, of a provider that exists.
  std::string model;
  std::vector<std::string> fallbacks;
  std::optional<std::string> thinking;
  std::optional<std::vector<std::string>> skills;
  exec_policy exec;
  duration exec_timeout = 30min;
  duration exec_background_after = 10s;
  bool code_mode{};
  script_limits scripts;
  /// The agent's own `tools`, as written. `make_policy` applies its lists.
  tools_settings tools;
};

} // namespace holdfast
