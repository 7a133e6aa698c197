#include "config/builtin_providers.hpp"
#include "config/model_profiles.hpp"
#include "test/unit/config/loading.hpp"

namespace holdfast {
namespace {

TEST(builtin_providers, a_key_in_the_environment_selects_the_provider_and_is_a_secret) {
  for (const auto& builtin : list_builtin_providers()) {
    for (const auto variable : builtin.key_variables) {
      if (variable.empty() || builtin.is_local()) continue;
      const auto loaded = load("{}", {{std::string{variable}, "the-key"}});
      const auto target = loaded.values.find_model(main_agent(loaded).model).value();
      EXPECT_EQ(target.provider_name, builtin.name);
      EXPECT_EQ(target.provider->api_key.value, "the-key");
      EXPECT_TRUE(loaded.values.reveals_secret("the-key"));
    }
  }
}

TEST(builtin_providers, a_local_server_needs_only_its_name_and_is_never_the_default) {
  const auto loaded = load("{}");
  EXPECT_EQ(main_agent(loaded).model, "demo/demo");
  EXPECT_EQ(loaded.values.find_model("ollama/qwen3:8b").value().provider->base_url.value,
            "http://127.0.0.1:11434/v1");
}

TEST(builtin_providers, openai_uses_responses_only_at_its_own_host) {
  EXPECT_EQ(load("{}", {{"OPENAI_API_KEY", "k"}}).values.find_model("openai/gpt-6-sol").value().model.api,
            model_api::openai_responses);
  const auto proxied = load("{}", {{"OPENAI_API_KEY", "k"}, {"OPENAI_BASE_URL", "http://127.0.0.1:1/v1"}});
  EXPECT_EQ(proxied.values.find_model("openai/gpt-6-sol").value().model.api, model_api::openai_completions);
}

TEST(model_profiles, follow_the_host_and_yield_to_the_providers_and_then_the_models_compat) {
  const auto loaded = load(R"({models: {providers: {work: {
    baseUrl: "https://api.deepseek.com/v1", compat: {maxTools: 5, roleOrder: "single-system"},
    models: [{id: "a", compat: {maxTools: 7}}]}}}})");
  const auto profile = resolve_profile(loaded.values.find_model("work/a").value());
  EXPECT_TRUE(profile.requires_reasoning_content_on_assistant_messages);
  EXPECT_EQ(profile.role_order, role_constraint::single_system);
  EXPECT_EQ(profile.max_tools, 7);
}

TEST(model_profiles, a_wrong_compat_value_is_an_error_that_names_its_key) {
  EXPECT_THAT(
      fault_of(R"({models: {providers: {ollama: {models: [{id: "a", compat: {roleOrder: "odd"}}]}}}})"),
      testing::HasSubstr("models[0].compat.roleOrder"));
}

} // namespace
} // namespace holdfast
