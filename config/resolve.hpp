// Works out what the config leaves unsaid: the built-in providers, and each agent's own settings.
#pragma once

#include "config/builtin_providers.hpp"
#include "config/settings.hpp"

namespace holdfast {

/// A key, and the rest of a sentence about it.
struct config_fault {
  std::string path;
  std::string complaint;
};

/// What is assumed of a model that `provider` does not list. Nothing if it takes only those that it lists.
std::optional<model_settings> unlisted_model(std::string_view name, const provider_settings& provider);

/// Finds each channel's token, and checks its lists. Throws `config_fault`.
void resolve_channels(settings& values, const environment& variables, std::vector<std::string>& warnings);

/// What keeps a channel from starting, or nothing.
std::optional<std::string> missing_channel_key(std::string_view name, const channel_settings& channel);

/// Completes `values`, whose `paths` are set. `written` is the config that it was decoded from.
std::optional<config_fault> resolve_settings(settings& values, const json::object& written,
                                             const environment& variables,
                                             std::vector<std::string>& warnings);

} // namespace holdfast
