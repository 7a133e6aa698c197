#pragma once

#include "config/settings/model_profile.hpp"

namespace holdfast {

/// `demo` is the built-in stand-in that needs no network. A `plugin` provider is one that a plugin adds.
BOOST_DEFINE_ENUM_CLASS(model_api, openai_completions, openai_responses, anthropic_messages, demo, plugin)

struct model_settings {
  std::string id;
  std::string name;
  /// If it differs from the provider's.
  std::optional<model_api> api;
  bool reasoning{};
  /// "text" and "image". Empty if the config does not say.
  std::vector<std::string> input;
  /// Both in tokens.
  bounded<1> context_window{128'000};
  std::optional<bounded<1>> max_tokens;
  std::optional<profile_overrides> compat;
};
BOOST_DESCRIBE_STRUCT(model_settings, (),
                      (id, name, api, reasoning, input, context_window, max_tokens, compat))

struct provider_settings {
  /// As the provider's own SDK takes it: with `/v1` for OpenAI, and usually without for Anthropic.
  url_setting base_url;
  secret api_key;
  model_api api = model_api::openai_completions;
  std::map<std::string, secret> headers;
  std::optional<bounded<1>> timeout_seconds;
  /// If empty, the provider takes any model id.
  std::vector<model_settings> models;
  std::optional<profile_overrides> compat;
};
BOOST_DESCRIBE_STRUCT(provider_settings, (),
                      (base_url, api_key, api, headers, timeout_seconds, models, compat))

struct models_settings {
  /// Once loaded, it also has the built-in providers that are local, have a key or are named by an agent.
  std::map<std::string, provider_settings> providers;
};
BOOST_DESCRIBE_STRUCT(models_settings, (), (providers))

} // namespace holdfast
