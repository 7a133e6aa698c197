#include "config/changes.hpp"

#include "test/unit/config/loading.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const variable_map variables{{"TOKEN", "secret-from-the-environment"}, {"WHO", "Ada"}};
const std::string original = R"(// mine
{
  gateway: {port: 4000, auth: {token: '${TOKEN}'}}, // keep
  models: {providers: {p: {baseUrl: 'http://me:secret-1@h', apiKey: 'secret-2', models: [{id: 'm.1'}]}}},
  mcp: {servers: {s: {command: 'x', args: ['--api-key', 'secret-3', '${TOKEN}']}}},
  plugins: {entries: {e: {config: {nested: {password: 'secret-4'}}}}},
  agents: {list: [{id: 'a', name: '${WHO}'}]},
})";

result<loaded_settings> patched(std::string text, std::string_view patch) {
  return patch_settings(std::move(text), json::parse(patch).as_object(), test_paths,
                        environment_of(variables));
}

TEST(config_view, holds_no_secret) {
  const json::value view = redacted_view(load(original, variables).values);
  EXPECT_THAT(json::serialize(view), Not(HasSubstr("secret-")));
  EXPECT_EQ(setting_at(view, "gateway.port").value(), 4000);
  EXPECT_EQ(setting_at(view, "models.providers.p.models[0].id").value(), "m.1");
  EXPECT_FALSE(setting_at(view, "gateway.prot"));
}

TEST(config_patch, keeps_comments_and_references_and_can_be_repeated) {
  const auto* patch =
      R"({"gateway": {"port": 4001, "auth": {"token": "__REDACTED__"}}, "cron": {"enabled": false},
      "plugins": null, "agents": {"list": [{"id": "a", "name": "Ada"}, {"id": "b"}]}})";
  const auto once = patched(original, patch).value();
  EXPECT_THAT(once.text,
              HasSubstr("// mine\n{\n  gateway: {port: 4001, auth: {token: '${TOKEN}'}}, // keep\n"));
  EXPECT_THAT(once.text, HasSubstr("${WHO}"));
  EXPECT_THAT(once.text, Not(HasSubstr("plugins")));
  EXPECT_FALSE(once.values.cron.enabled);
  EXPECT_NE(once.values.agent({"b"}), nullptr);
  EXPECT_EQ(patched(once.text, patch).value().text, once.text);
}

TEST(config_patch, is_refused_if_the_result_is_invalid_or_would_lose_a_secret) {
  EXPECT_THAT(patched(original, R"({"gateway": {"port": -1}})").error().message,
              HasSubstr("gateway.port must be"));
  EXPECT_THAT(patched(original, R"({"mcp": {"servers": {"s": {"args": ["__REDACTED__"]}}}})").error().message,
              HasSubstr("holds a hidden value"));
}

TEST(config_change, says_what_changed_and_whether_it_needs_a_restart) {
  const auto change_by = [](std::string_view patch) {
    return compare_settings(load(original, variables).values, patched(original, patch).value().values);
  };
  const auto live = change_by(R"({"models": {"providers": {"p": {"apiKey": "other"}}}})");
  EXPECT_THAT(live.keys, ElementsAre("models.providers.p.apiKey"));
  EXPECT_FALSE(live.needs_restart);
  EXPECT_TRUE(change_by(R"({"gateway": {"port": 1}})").needs_restart);
  EXPECT_THAT(change_by(R"({"update": {"checkOnStart": false}})").keys, ElementsAre());
}

TEST(config_change, notices_an_order_that_makes_another_agent_the_default) {
  const auto change = compare_settings(load("{agents: {entries: {a: {}, b: {}}}}").values,
                                       load("{agents: {entries: {b: {}, a: {}}}}").values);
  EXPECT_THAT(change.keys, ElementsAre("agents.entries"));
  EXPECT_FALSE(change.needs_restart);
}

} // namespace
} // namespace holdfast
