// What a client can offer its user to choose from.
#include "actors/session/commands.hpp"
#include "app/gateway/context.hpp"
#include "config/settings.hpp"

namespace holdfast {

namespace {

json::value agents_of(const settings& config) {
  json::array agents;
  for (const auto& [id, agent] : config.resolved_agents)
    agents.push_back({{"id", id.value},
                      {"name", agent.name},
                      {"workspace", agent.workspace.string()},
                      {"model", {{"primary", agent.model}, {"fallbacks", to_json(agent.fallbacks)}}}});
  return {{"defaultId", config.default_agent.value},
          {"mainKey", "main"},
          {"scope", "per-sender"},
          {"agents", std::move(agents)}};
}

json::value models_of(const settings& config) {
  json::array models;
  for (const auto& name : config.list_model_names())
    if (const auto found = config.find_model(name)) {
      const auto& model = found->model;
      models.push_back({{"id", model.id},
                        {"name", model.name.empty() ? model.id : model.name},
                        {"provider", found->provider_name},
                        {"contextWindow", model.context_window.value},
                        {"reasoning", model.reasoning}});
    }
  return json::object{{"models", std::move(models)}};
}

json::value commands_of(const settings& /*config*/) {
  json::array commands;
  for (const auto& command : slash_commands())
    commands.push_back({{"name", command.name},
                        {"textAliases", to_json(std::vector{fmt::format("/{}", command.name)})},
                        {"description", command.description},
                        {"source", "native"},
                        {"scope", "text"},
                        {"acceptsArgs", !command.arguments.empty()}});
  return json::object{{"commands", std::move(commands)}};
}

} // namespace

void install_catalog_methods(gateway_context& gateway) {
  const auto add = [&](std::string name, json::value (*make)(const settings&)) {
    gateway.methods.add<no_params>(
        std::move(name), scope::read,
        [&gateway, make](no_params, const method_call& call) { call.answer(make(*gateway.config.get())); });
  };
  add("agents.list", agents_of);
  add("models.list", models_of);
  add("commands.list", commands_of);
  // Agents here ask in the conversation, so none is ever open. OpenClaw's TUI warns if it cannot list them.
  add("question.list",
      [](const settings&) -> json::value { return json::object{{"questions", json::array{}}}; });
}

} // namespace holdfast
