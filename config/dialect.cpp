#include "config/dialect.hpp"

#include "config/schema.hpp"

namespace holdfast {

namespace {

bool has(const json::object* members, std::string_view key, const json::value& value) {
  return members && members->contains(key) && members->at(key) == value;
}

std::vector<std::string> keys_of(const json::object* members) {
  std::vector<std::string> keys;
  if (members)
    for (const auto& member : *members) keys.emplace_back(member.key());
  return keys;
}

struct translator {
  json::object& config;
  std::vector<ignored_key> ignored;

  void ignore(json::object& members, const std::string& parent, std::string_view key,
              json::value value = {}) {
    ignored.push_back({fmt::format("{}.{}", parent, key), std::move(value)});
    members.stable_erase(key);
  }

  void gateway() {
    auto* gateway = object_at(config, {"gateway"});
    if (has(gateway, "mode", "local")) gateway->stable_erase("mode");
    if (has(gateway, "bind", "auto")) (*gateway)["bind"] = "loopback";
    auto* auth = object_at(config, {"gateway", "auth"});
    // A token is required whatever these say. A password that is not the chosen way in restricts nothing.
    if ((has(auth, "mode", "token") || has(auth, "mode", "none")) && auth->contains("password"))
      ignore(*auth, "gateway.auth", "password");
    for (const auto* mode : {"none", "password", "trusted-proxy"})
      if (has(auth, "mode", mode)) ignore(*auth, "gateway.auth", "mode", mode);
  }

  void providers() {
    auto* providers = object_at(config, {"models", "providers"});
    for (const auto& name : keys_of(providers)) {
      auto* provider = object_at(*providers, {name});
      const auto* api = provider ? provider->if_contains("api") : nullptr;
      if (has(provider, "api", "ollama")) {
        // Ollama serves OpenAI's API too, under /v1.
        (*provider)["api"] = "openai-completions";
        auto* url = (*provider)["baseUrl"].if_string();
        if (url && !url->ends_with("/v1") && !url->ends_with("/v1/"))
          url->append(url->ends_with('/') ? "v1" : "/v1");
      } else if (api && is_foreign_api(*api)) {
        ignore(*providers, "models.providers", name);
      }
    }
  }

  static bool is_foreign_api(const json::value& api) {
    constexpr std::string_view starts[] = {"google-", "bedrock-",       "azure-",
                                           "github-", "openai-chatgpt", "openai-codex"};
    return api.is_string() &&
           std::ranges::any_of(starts, [&](auto start) { return api.get_string().starts_with(start); });
  }

  void tools(json::object* tools, const std::string& path) {
    if (!tools) return;
    // In `auto`, a model reviews the commands. Here the user does.
    if (auto* exec = object_at(*tools, {"exec"}); has(exec, "mode", "auto")) (*exec)["mode"] = "ask";
    if (has(tools, "codeMode", "auto") || has(object_at(*tools, {"codeMode"}), "enabled", "auto"))
      ignore(*tools, path, "codeMode");
  }

  void agents() {
    auto* agents = object_at(config, {"agents"});
    if (!agents) return;
    auto* entries = object_at(*agents, {"entries"});
    for (const auto& id : keys_of(entries))
      tools(object_at(*entries, {id, "tools"}), "agents.entries." + id + ".tools");
    auto* list = agents->contains("list") ? agents->at("list").if_array() : nullptr;
    for (std::size_t index = 0; list && index < list->size(); ++index)
      if (auto* entry = (*list)[index].if_object())
        tools(object_at(*entry, {"tools"}), fmt::format("agents.list[{}].tools", index));
  }

  /// A channel that we lack admits nobody, whatever its lists say.
  void channels() {
    auto* channels = object_at(config, {"channels"});
    constexpr std::string_view shared[] = {"defaults", "modelByChannel"};
    const auto ours = channel_names();
    for (const auto& name : keys_of(channels))
      if (object_at(*channels, {name}) &&
          std::ranges::count(ours, name) + std::ranges::count(shared, name) == 0)
        ignore(*channels, "channels", name);
  }

  /// `plugins.allow` and `plugins.deny` switch entries off.
  void plugins() {
    auto* plugins = object_at(config, {"plugins"});
    if (!plugins) return;
    auto* entries = object_at(*plugins, {"entries"});
    for (const std::string_view key : {"allow", "deny"}) {
      const auto* list = plugins->contains(key) ? plugins->at(key).if_array() : nullptr;
      if (!list) continue;
      for (const auto& name : keys_of(entries)) {
        const bool listed =
            std::ranges::count(*list, json::value(name)) + std::ranges::count(*list, json::value("*")) > 0;
        auto* entry = object_at(*entries, {name});
        if (entry && !list->empty() && listed == (key == "deny")) (*entry)["enabled"] = false;
      }
      plugins->stable_erase(key);
    }
  }
};

} // namespace

json::object* object_at(json::object& root, std::initializer_list<std::string_view> keys) {
  auto* at = &root;
  for (const auto key : keys) at = at && at->contains(key) ? at->at(key).if_object() : nullptr;
  return at;
}

std::vector<ignored_key> translate_dialect(json::object& config) {
  config.stable_erase("$schema");
  translator steps{config};
  steps.gateway();
  steps.providers();
  steps.tools(object_at(config, {"tools"}), "tools");
  steps.agents();
  steps.channels();
  steps.plugins();
  if (auto* cron = object_at(config, {"cron"}); has(cron, "sessionRetention", false))
    (*cron)["sessionRetention"] = "36500d";
  return std::move(steps.ignored);
}

} // namespace holdfast
