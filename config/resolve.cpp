#include "config/resolve.hpp"

#include "actors/scheduler/schedule.hpp"
#include "messages/text.hpp"
#include "messages/thinking.hpp"

namespace holdfast {

namespace {

bool is_agent_id(std::string_view id) {
  return !id.empty() && id.size() <= 64 && std::isalnum(static_cast<unsigned char>(id.front())) &&
         id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string_view::npos;
}

void apply(const tools_settings& tools, agent_settings& agent) {
  const auto& exec = tools.exec;
  agent.exec.security = exec.security.value_or(agent.exec.security);
  agent.exec.ask = exec.ask.value_or(agent.exec.ask);
  if (exec.mode) {
    agent.exec.security = exec.mode == exec_mode::deny   ? exec_security::deny
                          : exec.mode == exec_mode::full ? exec_security::full
                                                         : exec_security::allowlist;
    agent.exec.ask = exec.mode == exec_mode::ask ? exec_ask::on_miss : exec_ask::off;
  }
  if (exec.allowlist) agent.exec.allowlist = *exec.allowlist;
  if (exec.timeout_seconds) agent.exec_timeout = std::chrono::seconds{exec.timeout_seconds->value};
  if (exec.background_ms) agent.exec_background_after = duration{exec.background_ms->value};
  const auto code = tools.code_mode.value_or(code_mode_settings{});
  agent.code_mode = code.enabled.value_or(agent.code_mode);
  if (code.timeout_ms) agent.scripts.time = duration{code.timeout_ms->value};
  if (code.memory_limit_bytes) agent.scripts.memory_bytes = code.memory_limit_bytes->value;
  if (code.max_output_bytes) agent.scripts.output_bytes = code.max_output_bytes->value;
}

/// Its steps throw a `config_fault`.
struct resolver {
  settings& values;
  const json::object& written;
  const environment& variables;
  std::vector<std::string>& warnings;

  std::string variable(std::string_view name) const {
    return std::string{trim(name.empty() ? "" : variables(std::string{name}).value_or(""))};
  }

  std::string read_key(const builtin_provider& builtin) const {
    for (const auto name : builtin.key_variables)
      if (auto key = variable(name); !key.empty()) return key;
    return {};
  }

  /// Null unless the config has that provider.
  const json::object* written_provider(std::string_view name) const {
    const json::object* at = &written;
    for (const std::string_view key : {std::string_view{"models"}, std::string_view{"providers"}, name})
      at = at && at->contains(key) ? at->at(key).if_object() : nullptr;
    return at;
  }

  /// A provider that is only there because some agent names it has no key, and is no default for the others.
  bool is_set_up(const builtin_provider& builtin) const {
    return !read_key(builtin).empty() || written_provider(builtin.name) != nullptr;
  }

  void add_builtin(const builtin_provider& builtin) {
    auto& provider = values.models.providers[std::string{builtin.name}];
    const auto* own = written_provider(builtin.name);
    if (!own || !own->contains("apiKey")) provider.api_key.value = read_key(builtin);
    auto& url = provider.base_url.value;
    if (url.empty()) url = variable(builtin.url_variable);
    if (url.empty()) url = builtin.base_url;
    while (url.ends_with('/')) url.pop_back();
    // Most servers that stand in for OpenAI have only Chat Completions.
    const bool is_stand_in =
        builtin.api == model_api::openai_responses && !has_same_host(url, builtin.base_url);
    if (!own || !own->contains("api"))
      provider.api = is_stand_in ? model_api::openai_completions : builtin.api;
  }

  void complete_providers() {
    for (const auto& builtin : list_builtin_providers()) {
      for (const auto name : builtin.key_variables)
        if (auto key = variable(name); !key.empty()) values.secrets.push_back(std::move(key));
      if (is_set_up(builtin) || builtin.is_local()) add_builtin(builtin);
    }
    for (const auto& [name, provider] : values.models.providers) {
      const auto path = "models.providers." + name;
      if (name.empty() || name.contains('/')) throw config_fault{path, "must have a name without a slash"};
      if (provider.base_url.value.empty() && provider.api != model_api::demo &&
          provider.api != model_api::plugin)
        throw config_fault{path, "needs a baseUrl"};
      for (std::size_t index = 0; index < provider.models.size(); ++index)
        if (provider.models[index].id.empty())
          throw config_fault{fmt::format("{}.models[{}]", path, index), "needs an id"};
    }
  }

  std::string unnamed_model() const {
    for (const auto& [name, provider] : values.models.providers)
      if (!provider.models.empty()) return name + '/' + provider.models.front().id;
    for (const auto& builtin : list_builtin_providers())
      if (!builtin.default_model.empty() && is_set_up(builtin))
        return fmt::format("{}/{}", builtin.name, builtin.default_model);
    for (const auto& [name, provider] : values.models.providers)
      if (written_provider(name))
        throw config_fault{"models.providers." + name,
                           "lists no models, so agents.defaults.model must name one"};
    return "demo/demo";
  }

  std::string model_named(const std::string& name, const std::string& path) {
    auto target = name;
    for (const auto& [model, entry] : values.agents.defaults.models)
      if (lowercase(entry.alias) == lowercase(name)) target = model;
    const auto* builtin = find_builtin_provider(target.substr(0, target.find('/')));
    if (builtin && !values.models.providers.contains(std::string{builtin->name})) {
      add_builtin(*builtin);
      if (!builtin->key_variables.front().empty())
        warnings.push_back(fmt::format("{} has no API key: set {} or models.providers.{}.apiKey", target,
                                       builtin->key_variables.front(), builtin->name));
    }
    const auto found = values.find_model(name);
    if (!found) throw config_fault{path, "names a model that cannot be used: " + found.error().message};
    return found->name;
  }

  /// An agent that names its own model has only the fallbacks that it names.
  void choose_model(const model_choice& choice, const std::string& path, agent_settings& agent) {
    if (!choice.primary.empty()) agent.model = model_named(choice.primary, path + ".primary");
    if (!choice.primary.empty() || choice.fallbacks) agent.fallbacks.clear();
    for (const auto& name : choice.fallbacks.value_or(std::vector<std::string>{}))
      agent.fallbacks.push_back(
          model_named(name, fmt::format("{}.fallbacks[{}]", path, agent.fallbacks.size())));
  }

  static void choose_thinking(const std::optional<std::string>& name, const std::string& path,
                              agent_settings& agent) {
    if (!name) return;
    if (const auto level = parse_thinking_level(*name); !level)
      throw config_fault{path + ".thinkingDefault", level.error().message};
    agent.thinking = name;
  }

  /// Both ways of listing agents, in the order written, each with its path.
  std::vector<std::pair<std::string, agent_entry>> listed_agents() const {
    std::vector<std::pair<std::string, agent_entry>> agents;
    agents.reserve(values.agents.list.size() + values.agents.entries.size());
    for (const auto& entry : values.agents.list)
      agents.emplace_back(fmt::format("agents.list[{}]", agents.size()), entry);
    if (!values.agents.entries.empty())
      for (const auto& member : written.at("agents").at("entries").as_object()) {
        const std::string id = member.key();
        agents.emplace_back("agents.entries." + id, values.agents.entries.at(id)).second.id = id;
      }
    if (agents.empty()) agents.emplace_back("agents", agent_entry{.id = "main"});
    for (auto& [path, entry] : agents) entry.id = lowercase(entry.id);
    return agents;
  }

  void resolve_agents() {
    const auto& defaults = values.agents.defaults;
    if (!defaults.user_timezone.empty() && !find_zone(defaults.user_timezone))
      throw config_fault{"agents.defaults.userTimezone", find_zone("Etc/UTC")
                                                             ? "must be an IANA zone, such as Europe/Berlin"
                                                             : "needs the package tzdata"};
    agent_settings common;
    choose_thinking(defaults.thinking_default, "agents.defaults", common);
    common.skills = defaults.skills;
    apply(values.tools, common);
    choose_model(defaults.model, "agents.defaults.model", common);

    const auto agents = listed_agents();
    const auto rank = [](const auto& agent) {
      return agent.second.default_ ? 0 : agent.second.id == "main" ? 1 : 2;
    };
    values.default_agent = {std::ranges::min_element(agents, {}, rank)->second.id};
    for (const auto& [path, entry] : agents) {
      if (!is_agent_id(entry.id))
        throw config_fault{path, "needs an id of up to 64 letters, digits, - and _"};
      auto agent = common;
      agent.id = {entry.id};
      agent.name = entry.name.empty() ? entry.id : entry.name;
      if (entry.workspace)
        agent.workspace = entry.workspace->value;
      else if (agent.id != values.default_agent)
        agent.workspace = values.paths.state / ("workspace-" + entry.id);
      else
        agent.workspace = defaults.workspace ? defaults.workspace->value : values.paths.default_workspace();
      if (entry.model) choose_model(*entry.model, path + ".model", agent);
      if (agent.model.empty()) agent.model = model_named(unnamed_model(), "agents.defaults.model");
      choose_thinking(entry.thinking_default, path, agent);
      if (entry.skills) agent.skills = entry.skills;
      agent.tools = entry.tools;
      apply(entry.tools, agent);
      if (!values.resolved_agents.emplace(agent.id, agent).second)
        throw config_fault{path, "repeats the id " + entry.id};
    }
  }

  void complete_gateway() {
    auto& gateway = values.gateway;
    if (gateway.bind == bind_mode::custom && gateway.custom_bind_host.empty())
      throw config_fault{"gateway.bind", "is custom, which needs gateway.customBindHost"};
    const auto token = variable("HOLDFAST_GATEWAY_TOKEN");
    if (!token.empty()) values.secrets.push_back(token);
    if (gateway.auth.token.value.empty()) gateway.auth.token.value = token;
  }
};

} // namespace

std::optional<config_fault> resolve_settings(settings& values, const json::object& written,
                                             const environment& variables,
                                             std::vector<std::string>& warnings) {
  try {
    resolver steps{values, written, variables, warnings};
    steps.complete_gateway();
    steps.complete_providers();
    steps.resolve_agents();
    resolve_channels(values, variables, warnings);
    return std::nullopt;
  } catch (const config_fault& fault) {
    return fault;
  }
}

} // namespace holdfast
