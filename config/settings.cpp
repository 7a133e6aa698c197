#include "config/settings.hpp"

#include "config/resolve.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// A shorter secret, such as a local server's placeholder key, turns up inside other text by chance.
constexpr std::size_t telling_secret_bytes = 12;

const model_settings* listed_model(const provider_settings& provider, std::string_view id) {
  const auto found = std::ranges::find(provider.models, id, &model_settings::id);
  return found == provider.models.end() ? nullptr : &*found;
}

/// The `provider/id` that an alias or a bare id stands for.
std::string full_name(const settings& values, std::string_view name) {
  if (name.contains('/')) return std::string{name};
  for (const auto& [model, entry] : values.agents.defaults.models)
    if (!name.empty() && lowercase(entry.alias) == lowercase(name)) return model;
  std::vector<std::string> candidates;
  for (const auto& [provider_name, provider] : values.models.providers)
    if (listed_model(provider, name)) candidates.push_back(fmt::format("{}/{}", provider_name, name));
  return candidates.size() == 1 ? candidates.front() : std::string{name};
}

} // namespace

const agent_settings* settings::agent(const agent_id& id) const {
  const auto found = resolved_agents.find(id);
  return found == resolved_agents.end() ? nullptr : &found->second;
}

std::optional<model_settings> unlisted_model(std::string_view name, const provider_settings& provider) {
  const auto* builtin = find_builtin_provider(name);
  if (!builtin && !provider.models.empty()) return std::nullopt;
  model_settings assumed;
  if (builtin) assumed.context_window.value = builtin->context_window;
  return assumed;
}

result<resolved_model> settings::find_model(std::string_view name) const {
  resolved_model found{.name = full_name(*this, trim(name))};
  const auto slash = found.name.find('/');
  if (slash == std::string::npos || slash + 1 == found.name.size())
    return failure(error_code::not_found,
                   fmt::format(R"("{}" is neither provider/model nor an alias)", name));
  found.provider_name = found.name.substr(0, slash);
  const auto provider = models.providers.find(found.provider_name);
  if (provider == models.providers.end())
    return failure(
        error_code::not_found,
        fmt::format(R"(models.providers has no provider "{}" with a supported api)", found.provider_name));
  found.provider = &provider->second;

  const auto id = found.name.substr(slash + 1);
  if (const auto* listed = listed_model(*found.provider, id)) {
    found.model = *listed;
  } else if (auto assumed = unlisted_model(found.provider_name, *found.provider)) {
    found.model = std::move(*assumed);
    found.model.id = id;
  } else {
    std::vector<std::string_view> ids;
    std::ranges::transform(found.provider->models, std::back_inserter(ids), &model_settings::id);
    return failure(error_code::not_found, fmt::format(R"(the provider "{}" has no model "{}"; it lists {})",
                                                      found.provider_name, id, fmt::join(ids, ", ")));
  }
  if (!found.model.api) found.model.api = found.provider->api;
  return found;
}

std::set<std::string> settings::list_model_names() const {
  std::set<std::string> names;
  for (const auto& [provider_name, provider] : models.providers)
    for (const auto& model : provider.models) names.insert(provider_name + '/' + model.id);
  for (const auto& [id, agent] : resolved_agents) {
    names.insert(agent.model);
    names.insert_range(agent.fallbacks);
  }
  return names;
}

bool settings::reveals_secret(std::string_view value) const {
  return std::ranges::any_of(secrets, [&](const std::string& text) {
    return text.size() < telling_secret_bytes ? trim(value) == text : value.contains(text);
  });
}

} // namespace holdfast
