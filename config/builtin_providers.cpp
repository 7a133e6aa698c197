#include "config/builtin_providers.hpp"

#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr auto completions_api = model_api::openai_completions;

// clang-format off
constexpr builtin_provider builtin_provider_table[] = {
    {"openai", model_api::openai_responses, "https://api.openai.com/v1",
     {"OPENAI_API_KEY"}, "OPENAI_BASE_URL", "gpt-6.2-sol", 128'000},
    {"anthropic", model_api::anthropic_messages, "https://api.anthropic.com",
     {"ANTHROPIC_API_KEY"}, "ANTHROPIC_BASE_URL", "claude-sonnet-5-6", 200'000},
    {"google", completions_api, "https://generativelanguage.googleapis.com/v1beta/openai",
     {"GEMINI_API_KEY", "GOOGLE_API_KEY"}, "", "gemini-3.1-pro-preview", 200'000},
    {"openrouter", completions_api, "https://openrouter.ai/api/v1",
     {"OPENROUTER_API_KEY"}, "", "anthropic/claude-sonnet-5.6", 128'000},
    {"deepseek", completions_api, "https://api.deepseek.com",
     {"DEEPSEEK_API_KEY"}, "", "deepseek-v4-pro", 200'000},
    {"moonshot", completions_api, "https://api.moonshot.ai/v1",
     {"MOONSHOT_API_KEY"}, "", "kimi-k3", 200'000},
    {"mistral", completions_api, "https://api.mistral.ai/v1",
     {"MISTRAL_API_KEY"}, "", "mistral-large-latest", 128'000},
    {"groq", completions_api, "https://api.groq.com/openai/v1",
     {"GROQ_API_KEY"}, "", "openai/gpt-oss-120b", 128'000},
    {"xai", completions_api, "https://api.x.ai/v1",
     {"XAI_API_KEY"}, "", "grok-4.7", 200'000},
    {"zai", completions_api, "https://api.z.ai/api/paas/v4",
     {"ZAI_API_KEY", "Z_AI_API_KEY"}, "", "glm-5.2", 200'000},
    {"ollama", completions_api, "http://127.0.0.1:11434/v1", {"OLLAMA_API_KEY"}, "", "", 32'768},
    {"llama-cpp", completions_api, "http://127.0.0.1:8080/v1", {"LLAMA_SERVER_API_KEY"}, "", "", 32'768},
    {"lmstudio", completions_api, "http://127.0.0.1:1234/v1", {"LM_API_TOKEN"}, "", "", 32'768},
    {"demo", model_api::demo, "", {}, "", "demo", 128'000},
};
// clang-format on

std::string extract_url_authority(std::string_view url) {
  const auto scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return {};
  url.remove_prefix(scheme_end + 3);
  return lowercase(url.substr(0, url.find_first_of("/?")));
}

} // namespace

std::span<const builtin_provider> list_builtin_providers() {
  return builtin_provider_table;
}

const builtin_provider* find_builtin_provider(std::string_view name) {
  const auto* found = std::ranges::find(builtin_provider_table, name, &builtin_provider::name);
  return found == std::end(builtin_provider_table) ? nullptr : found;
}

bool has_same_host(std::string_view left_url, std::string_view right_url) {
  return extract_url_authority(left_url) == extract_url_authority(right_url);
}

const builtin_provider* identify_provider(std::string_view name, std::string_view base_url) {
  // Any program may listen on a local server's usual port.
  for (const auto& builtin : builtin_provider_table)
    if (!builtin.is_local() && has_same_host(builtin.base_url, base_url)) return &builtin;
  return find_builtin_provider(name);
}

} // namespace holdfast
