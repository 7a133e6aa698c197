#include "config/make_policy.hpp"
#include "test/unit/config/loading.hpp"

namespace holdfast {
namespace {

std::string tools_of(const std::string& config, const std::string& agent = "main") {
  std::vector<tool_spec> all;
  for (const auto* name :
       {"automations", "exec", "gateway", "Git__log", "ls", "message", "read", "weather", "write"})
    all.push_back({.name = name});
  const auto made = make_policy(load("{" + config + "}").values, all);
  std::vector<std::string> names;
  std::ranges::transform(*made.agents.at({agent}).tools, std::back_inserter(names), &tool_spec::name);
  return fmt::to_string(fmt::join(names, " "));
}

TEST(tool_policy, profiles_lists_groups_and_globs) {
  const std::pair<std::string, std::string> rows[] = {
      {"", "automations exec gateway Git__log ls read weather write"},
      {"tools: {profile: 'minimal', alsoAllow: ['weather']}", "weather"},
      {"tools: {profile: 'coding', deny: ['cron', 'BASH']}", "Git__log ls read write"},
      {"tools: {profile: 'messaging'}, channels: {telegram: {botToken: 't'}}", "Git__log message"},
      {"tools: {allow: ['group:fs', 'git__*'], deny: ['w*e']}", "Git__log ls read"},
      {"tools: {allow: ['group:plugins']}", "Git__log weather"},
      {"tools: {allow: ['browser']}", ""},
      {"tools: {allow: ['exec'], deny: ['*']}", ""},
      {"tools: {allow: ['exec', 'write'], exec: {mode: 'deny'}}", "write"},
  };
  for (const auto& [config, expected] : rows) EXPECT_EQ(tools_of(config), expected) << config;
}

TEST(tool_policy, an_agent_cannot_widen_the_global_lists) {
  const std::string config = R"(tools: {allow: ['group:fs'], deny: ['write']},
      agents: {entries: {a: {tools: {allow: ['write', 'exec', 'ls']}}, b: {tools: {alsoAllow: ['exec']}}}})";
  EXPECT_EQ(tools_of(config, "a"), "ls");
  EXPECT_EQ(tools_of(config, "b"), "ls read");
}

TEST(tool_policy, exec_asks_unless_the_config_says_otherwise) {
  const std::tuple<std::string, exec_security, exec_ask> rows[] = {
      {"", exec_security::allowlist, exec_ask::on_miss},
      {"security: 'full', ask: 'off'", exec_security::full, exec_ask::off},
      {"mode: 'allowlist', security: 'full'", exec_security::allowlist, exec_ask::off},
      {"mode: 'auto'", exec_security::allowlist, exec_ask::on_miss},
  };
  for (const auto& [exec, security, ask] : rows) {
    const auto made = make_policy(load("{tools: {exec: {" + exec + "}}}").values, {});
    EXPECT_EQ(made.agents.at({"main"}).exec.security, security) << exec;
    EXPECT_EQ(made.agents.at({"main"}).exec.ask, ask) << exec;
  }
}

} // namespace
} // namespace holdfast
