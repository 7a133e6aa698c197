// `holdfast models`. Both commands read the config, and need no running gateway.
#include "app/cli/local_state.hpp"
#include "app/cli/output.hpp"
#include "app/providers/model_check.hpp"
#include "config/builtin_providers.hpp"

namespace holdfast {

namespace {

const settings& load_local_config(invocation& call) {
  local_state(call);
  return call.config();
}

/// Such as "main" and "work (fallback)".
std::vector<std::string> list_model_users(const settings& config, const std::string& model_name) {
  std::vector<std::string> users;
  for (const auto& [id, agent] : config.resolved_agents) {
    if (agent.model == model_name) users.push_back(id.value);
    if (std::ranges::contains(agent.fallbacks, model_name)) users.push_back(id.value + " (fallback)");
  }
  return users;
}

void list_models(invocation& call) {
  const auto& config = load_local_config(call);
  auto names = config.list_model_names();
  for (const auto& builtin : list_builtin_providers())
    if (!builtin.default_model.empty() && config.models.providers.contains(std::string{builtin.name}))
      names.insert(fmt::format("{}/{}", builtin.name, builtin.default_model));

  json::array models;
  std::vector<std::vector<std::string>> rows;
  for (const auto& name : names) {
    const auto target = or_fail(config.find_model(name));
    std::string api{name_of(*target.model.api)};
    std::ranges::replace(api, '_', '-');
    const bool has_key = !target.provider->api_key.value.empty();
    const auto users = list_model_users(config, name);
    const int window = target.model.context_window;
    models.push_back({{"model", name},
                      {"api", api},
                      {"contextWindow", window},
                      {"hasKey", has_key},
                      {"agents", to_json(users)}});
    rows.push_back({name, api, std::to_string(window), has_key ? "yes" : "no",
                    fmt::format("{}", fmt::join(users, ", "))});
  }
  call.show({{"models", std::move(models)}},
            [&] { print_table({"MODEL", "API", "CONTEXT", "KEY", "AGENTS"}, rows); });
}

resolved_model find_checkable_model(const settings& config, const std::string& name) {
  const auto target = config.find_model(name);
  if (const auto* builtin = find_builtin_provider(name.substr(0, name.find('/')));
      !target && builtin && name.contains('/') && !builtin->key_variables.front().empty())
    throw command_failure(fmt::format("{} has no API key: set {}", name, builtin->key_variables.front()));
  auto found = or_fail(target);
  if (found.model.api == model_api::demo || found.model.api == model_api::plugin)
    throw command_failure(
        fmt::format("{} has no server to check: its api is {}", found.name, name_of(*found.model.api)));
  return found;
}

void run_model_check(invocation& call) {
  const auto& config = load_local_config(call);
  const auto target =
      find_checkable_model(config, call.text("model", config.agent(config.default_agent)->model));
  const bool prints_progress = !call.has("json");
  if (prints_progress) print_line(fmt::format("Checking {}...", target.name));
  const auto results = check_model(config, target.name, [&](const check_result& result) {
    if (prints_progress) print_line(format_check_result(result));
    std::fflush(stdout);
  });
  const auto* failed = find_failed_check(results);
  call.show({{"model", target.name}, {"ok", failed == nullptr}, {"checks", to_json(results)}}, [] {});
  if (failed) throw command_failure(fmt::format(R"({} failed the check "{}")", target.name, failed->name));
}

} // namespace

void add_model_commands(command_list& commands) {
  commands.push_back({.words = "models", .summary = "See and check the models"});
  commands.push_back(
      {.words = "models list", .summary = "Show the models that are set up", .run = list_models});
  commands.push_back(
      {.words = "models check",
       .summary = "Hold a short real conversation with a model, and show what works",
       .arguments = {{"model", "PROVIDER/ID; by default, the default agent's model", occurs::optional}},
       .run = run_model_check});
}

} // namespace holdfast
