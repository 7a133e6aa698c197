#include "config/model_profiles.hpp"

#include <ranges>

#include "config/builtin_providers.hpp"
#include "config/pattern.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

struct profile_rule {
  /// Patterns for a built-in provider's name, separated by `|`.
  std::string_view providers;
  /// Patterns for the model's id, in lower case and with `-` for `.`.
  std::string_view models;
  /// As `compat` in the config.
  std::string_view values;
};

constexpr std::string_view messages_api_values = R"({
  "roleOrder": "single-system", "toolCallIdFormat": "url-safe", "restrictsParameterNames": true,
  "maxImageBytes": 10485760})";

// A later rule overrides an earlier one. A family's first rule describes its newest models, so that an id
// which is newer than this table gets the most likely values.
constexpr profile_rule profile_rules[] = {
    {"*", "*claude-*", R"({
      "defaultMaxTokens": 64000, "usesThinkingBudget": false, "alwaysThinks": true,
      "supportedReasoningEfforts": ["low", "medium", "high", "xhigh", "max"],
      "toolCallIdFormat": "url-safe", "restrictsParameterNames": true})"},
    // Proxies may not pass on the beta header that this needs.
    {"anthropic", "claude-*", R"({"bindsThinking": true})"},
    {"*", "*claude-opus-4*|*claude-sonnet-4*|*claude-haiku-4*|*claude-3*|*claude-4*",
     R"({"alwaysThinks": false, "bindsThinking": false})"},
    {"*", "*claude-*-4-6*", R"({"supportedReasoningEfforts": ["low", "medium", "high", "max"]})"},
    {"*",
     "*claude-3*|*claude-*-4|*claude-*-4@*|*claude-*-4-0*|*claude-*-4-1*|*claude-*-4-5*|*claude-*-4-2025*",
     R"({"defaultMaxTokens": 16384, "usesThinkingBudget": true})"},
    {"openrouter", "anthropic/*|~anthropic/*", R"({"cacheControlFormat": "anthropic"})"},
    {"openrouter", "*", R"({"thinkingFormat": "openrouter"})"},

    {"openai|groq", "*", R"({"maxTools": 128})"},
    {"*", "*gpt-5*|*gpt-6*|o1*|o3*|o4*", R"({
      "maxTokensField": "max_completion_tokens", "maxTools": 128, "alwaysThinks": true,
      "supportedReasoningEfforts": ["low", "medium", "high", "xhigh", "max"]})"},
    {"*", "*gpt-5-6*|*gpt-6-sol*|*gpt-6-luna*",
     R"({"supportedReasoningEfforts": ["none", "low", "medium", "high", "xhigh", "max"]})"},
    {"*", "*gpt-5-2*|*gpt-5-3*|*gpt-5-4*|*gpt-5-5*",
     R"({"supportedReasoningEfforts": ["none", "low", "medium", "high", "xhigh"]})"},
    {"*", "*gpt-5-1*", R"({"supportedReasoningEfforts": ["none", "low", "medium", "high"]})"},
    {"*", "*gpt-5|*gpt-5-20*|*gpt-5-mini*|*gpt-5-nano*",
     R"({"supportedReasoningEfforts": ["minimal", "low", "medium", "high"]})"},
    {"*", "o1*|o3*|o4*|*gpt-oss*", R"({"supportedReasoningEfforts": ["low", "medium", "high"]})"},
    {"openai", "gpt-3*|gpt-4*", R"({"supportsReasoningEffort": false})"},

    {"google", "*", R"({
      "roleOrder": "single-system", "supportsPdf": false, "alwaysThinks": true,
      "supportedReasoningEfforts": ["low", "medium", "high"], "requiresThoughtSignature": true})"},
    {"google", "*gemini-2*|*gemma*", R"({"requiresThoughtSignature": false})"},

    {"deepseek", "*", R"({
      "thinkingFormat": "deepseek", "supportedReasoningEfforts": ["high", "max"], "maxTools": 128,
      "requiresReasoningContentOnAssistantMessages": true, "supportsPdf": false})"},
    {"deepseek", "deepseek-v4-pro|deepseek-v4-flash", R"({"supportsImages": false})"},

    {"*", "*kimi*", R"({"requiresSchemaTypes": true})"},
    {"moonshot", "*", R"({
      "requiresSchemaTypes": true, "requiresReasoningContentOnAssistantMessages": true, "supportsPdf": false,
      "maxTools": 128, "alwaysThinks": true, "supportedReasoningEfforts": ["low", "high", "max"]})"},
    {"moonshot", "kimi-k2*", R"({"supportsReasoningEffort": false})"},
    {"moonshot", "kimi-k2-5*|kimi-k2-6*", R"({"thinkingFormat": "deepseek", "alwaysThinks": false})"},

    {"*", "*mistral*|*ministral*|*magistral*|*devstral*|*codestral*|*pixtral*",
     R"({"roleOrder": "alternating", "toolCallIdFormat": "nine-alphanumeric"})"},
    {"mistral", "*", R"({
      "roleOrder": "alternating", "toolCallIdFormat": "nine-alphanumeric", "supportsUsageInStreaming": false,
      "supportedReasoningEfforts": ["none", "high"], "supportsPdf": false, "maxTools": 128})"},
    {"mistral", "mistral-large*|codestral*|devstral*", R"({"supportsReasoningEffort": false})"},

    {"groq|xai", "*", R"({"supportsPdf": false, "supportedReasoningEfforts": ["low", "medium", "high"]})"},
    {"groq", "*gpt-oss*", R"({"supportsImages": false})"},

    {"zai", "*", R"({
      "thinkingFormat": "zai", "roleOrder": "single-system", "supportsPdf": false, "maxTools": 128,
      "alwaysThinks": true, "supportedReasoningEfforts": ["low", "high", "max"]})"},
    {"zai", "glm-4*|glm-5|glm-5-1*|glm-5-2*|glm-5-turbo*|glm-5v*", R"({"alwaysThinks": false})"},
    {"zai", "glm-4*|glm-5|glm-5-1*|glm-5-turbo*|glm-5v*", R"({"supportsReasoningEffort": false})"},

    // Chat templates differ from model to model, and all of them accept alternating roles.
    {"ollama|llama-cpp|lmstudio", "*", R"({
      "roleOrder": "alternating", "supportsPdf": false, "supportsSchemaPatterns": false,
      "supportedReasoningEfforts": ["none", "low", "medium", "high"]})"},
};

bool matches_any_pattern(std::string_view patterns, std::string_view text) {
  return std::ranges::any_of(patterns | std::views::split('|'),
                             [&](auto pattern) { return matches_pattern(std::string_view{pattern}, text); });
}

void apply_profile_values(model_profile& profile, const json::value& values) {
  json_reader reader;
  decode(reader, values, profile);
}

} // namespace

model_profile resolve_profile(const resolved_model& target) {
  const auto* builtin = identify_provider(target.provider_name, target.provider->base_url.value);
  auto model_id = lowercase(target.model.id);
  std::ranges::replace(model_id, '.', '-');

  model_profile profile;
  for (const auto& rule : profile_rules)
    if (matches_any_pattern(rule.providers, builtin ? builtin->name : "") &&
        matches_any_pattern(rule.models, model_id))
      apply_profile_values(profile, json::parse(rule.values));
  if (target.model.api == model_api::anthropic_messages)
    apply_profile_values(profile, json::parse(messages_api_values));
  if (!target.model.input.empty()) {
    profile.supports_images = std::ranges::contains(target.model.input, "image");
    profile.supports_pdf = profile.supports_pdf && profile.supports_images;
  }
  for (const auto* overrides : {&target.provider->compat, &target.model.compat})
    if (*overrides) apply_profile_values(profile, (*overrides)->values);
  return profile;
}

} // namespace holdfast
