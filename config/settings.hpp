// The settings, as loaded by config/loader.hpp. Key names are OpenClaw's wherever both have the setting.
#pragma once

#include <set>

#include "config/paths.hpp"
#include "config/settings/agents.hpp"
#include "config/settings/channels.hpp"
#include "config/settings/cron.hpp"
#include "config/settings/gateway.hpp"
#include "config/settings/logging.hpp"
#include "config/settings/mcp.hpp"
#include "config/settings/messages.hpp"
#include "config/settings/models.hpp"
#include "config/settings/plugins.hpp"
#include "config/settings/tools.hpp"

namespace holdfast {

/// A model and its provider. It points into the settings.
struct resolved_model {
  /// `provider/id`.
  std::string name;
  std::string provider_name;
  const provider_settings* provider{};
  /// Its `api` is always set.
  model_settings model;
};

struct settings {
  gateway_settings gateway;
  models_settings models;
  agents_settings agents;
  tools_settings tools;
  channels_settings channels;
  commands_settings commands;
  messages_settings messages;
  session_settings session;
  mcp_settings mcp;
  plugins_settings plugins;
  cron_settings cron;
  logging_settings logging;

  // The loader works out the rest.

  state_paths paths;
  agent_id default_agent{"main"};
  std::map<agent_id, agent_settings> resolved_agents;
  /// Every secret's value, for keeping them out of children's environments and out of messages.
  std::vector<std::string> secrets;

  /// Null if there is no such agent.
  const agent_settings* agent(const agent_id& id) const;
  /// Takes `provider/id`, an alias, or an id that only one provider lists.
  result<resolved_model> find_model(std::string_view name) const;
  /// Each `provider/id` that a provider lists or an agent names.
  std::set<std::string> list_model_names() const;
  /// Whether an environment variable holds one of `secrets`, and so is not for a child process.
  bool reveals_secret(std::string_view value) const;
};
BOOST_DESCRIBE_STRUCT(settings, (),
                      (gateway, models, agents, tools, channels, commands, messages, session, mcp, plugins,
                       cron, logging))

} // namespace holdfast
