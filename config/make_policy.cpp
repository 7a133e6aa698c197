#include "config/make_policy.hpp"

#include "config/pattern.hpp"
#include "config/resolve.hpp"
#include "config/schema.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

using names = std::vector<std::string>;

const std::map<std::string, names, std::less<>>& groups() {
  static const std::map<std::string, names, std::less<>> table = {
      {"group:fs", {"read", "ls", "write", "edit"}},
      {"group:runtime", {"exec", "process"}},
      {"group:web", {"web_fetch"}},
      {"group:sessions", {"sessions_list", "sessions_history", "sessions_send", "sessions_spawn"}},
      {"group:messaging", {"message"}},
      {"group:automation", {"automations", "gateway"}},
      {"group:openclaw", {"group:web", "group:sessions", "group:messaging", "group:automation"}},
      // An MCP tool is named SERVER__TOOL.
      {"bundle-mcp", {"*__*"}},
      {"bash", {"exec"}},
      {"cron", {"automations"}},
      // Who may read the workspace may list it, and who may not may not.
      {"read", {"ls"}},
  };
  return table;
}

bool covers(const names& entries, const std::string& tool) {
  return std::ranges::any_of(entries, [&](const std::string& written) {
    const auto entry = lowercase(trim(written));
    if (entry == "group:plugins") return !covers({"group:fs", "group:runtime", "group:openclaw"}, tool);
    const auto group = groups().find(entry);
    return matches_pattern(entry, tool) || (group != groups().end() && covers(group->second, tool));
  });
}

names tools_of(tool_profile profile) {
  switch (profile) {
    case tool_profile::minimal:
      return {};
    case tool_profile::coding:
      return {"group:fs", "group:runtime", "group:web", "group:sessions", "automations", "bundle-mcp"};
    case tool_profile::messaging:
      return {"group:messaging", "group:sessions", "bundle-mcp"};
    case tool_profile::full:
      break;
  }
  return {"*"};
}

/// An agent's profile replaces the global one. Its lists can only narrow what the global lists leave.
bool permits(const tools_settings& global, const tools_settings& own, const std::string& tool) {
  const auto profile = own.profile.value_or(global.profile.value_or(tool_profile::full));
  const auto passes = [&](const tools_settings& lists) {
    return !covers(lists.deny, tool) &&
           (lists.allow.empty() || covers(lists.allow, tool) || covers(lists.also_allow, tool));
  };
  return (covers(tools_of(profile), tool) ||
          covers(own.also_allow.empty() ? global.also_allow : own.also_allow, tool)) &&
         passes(global) && passes(own);
}

} // namespace

policy make_policy(const settings& values, std::span<const tool_spec> tools) {
  const auto& defaults = values.agents.defaults;
  policy made;
  made.default_agent = values.default_agent;
  made.max_concurrent = defaults.max_concurrent.value;
  made.queue = values.messages.queue.mode;
  made.queue_cap = values.messages.queue.cap.value;
  made.max_spawn_depth = defaults.subagents.max_spawn_depth;
  made.max_children = defaults.subagents.max_children_per_agent.value;
  made.schedules_enabled = values.cron.enabled;
  made.run_session_retention = values.cron.session_retention.value;
  made.channels = enabled_channels(values);
  for (const auto& [name, provider] : values.models.providers) {
    for (const auto& model : provider.models)
      made.context_windows[name + '/' + model.id] = model.context_window;
    if (const auto assumed = unlisted_model(name, provider))
      made.open_providers[name] = assumed->context_window;
  }

  for (const auto& [id, agent] : values.resolved_agents) {
    std::vector<tool_spec> offered;
    for (const auto& tool : tools) {
      const auto name = lowercase(tool.name);
      const bool useless = (name == "message" && made.channels.empty()) ||
                           (name == "automations" && !values.cron.enabled) ||
                           (agent.exec.security == exec_security::deny && covers({"group:runtime"}, name));
      if (!useless && permits(values.tools, agent.tools, name)) offered.push_back(tool);
    }
    auto& rules = made.agents[id];
    rules.model = agent.model;
    if (const auto found = values.find_model(agent.model)) rules.context_window = found->model.context_window;
    rules.tools = std::make_shared<const std::vector<tool_spec>>(std::move(offered));
    rules.code_mode = agent.code_mode;
    rules.exec = agent.exec;
    rules.turn_timeout = std::chrono::seconds{defaults.timeout_seconds.value};
  }
  return made;
}

} // namespace holdfast
