#include "test/unit/config/loading.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(paths, follow_the_option_then_the_environment) {
  auto variables = variable_map{{"HOME", "/h"}};
  EXPECT_EQ(find_paths({}, environment_of(variables)).config, "/h/.holdfast/holdfast.json");
  variables["HOLDFAST_STATE_DIR"] = "~/s/";
  EXPECT_EQ(find_paths({}, environment_of(variables)).state, "/h/s");
  variables["HOLDFAST_CONFIG_PATH"] = "/e.json";
  EXPECT_EQ(find_paths({}, environment_of(variables)).config, "/e.json");
  EXPECT_EQ(find_paths("/o.json", environment_of(variables)).config, "/o.json");
}

TEST(loader, a_missing_file_is_a_fault_only_if_it_was_named) {
  auto paths = test_paths;
  EXPECT_TRUE(load_settings(paths, environment_of({})));
  paths.config_required = true;
  EXPECT_THAT(load_settings(paths, environment_of({})).error().message,
              HasSubstr("/no/etc/c.json: cannot be read"));
}

TEST(loader, without_a_config_the_keys_in_the_environment_choose_the_model) {
  EXPECT_EQ(load("").values.find_model(main_agent(load("")).model)->model.api, model_api::demo);
  EXPECT_EQ(main_agent(load("", {{"ANTHROPIC_API_KEY", "a"}})).model, "anthropic/claude-sonnet-5-6");
  const auto both =
      load("", {{"ANTHROPIC_API_KEY", "a"}, {"OPENAI_API_KEY", "o\r"}, {"OPENAI_BASE_URL", "http://h/v1/"}});
  const auto model = both.values.find_model(main_agent(both).model).value();
  EXPECT_EQ(model.provider_name, "openai");
  EXPECT_EQ(model.provider->api_key.value, "o");
  EXPECT_EQ(model.provider->base_url.value, "http://h/v1");
}

TEST(loader, a_provider_without_a_key_that_one_agent_names_is_no_default_for_another) {
  const std::string text = "{agents: {list: [{id: 'a', model: 'openai/any'}, {id: 'b'}]}}";
  EXPECT_EQ(load(text, {{"ANTHROPIC_API_KEY", "a"}}).values.agent({"b"})->model,
            "anthropic/claude-sonnet-5-6");
  EXPECT_EQ(load(text).values.agent({"b"})->model, "demo/demo");
}

TEST(loader, a_built_in_provider_needs_only_its_name) {
  const auto loaded = load("{agents: {defaults: {model: 'anthropic/any'}}}");
  EXPECT_EQ(loaded.values.find_model("anthropic/any")->model.api, model_api::anthropic_messages);
  EXPECT_THAT(loaded.warnings, ElementsAre(HasSubstr("set ANTHROPIC_API_KEY")));
}

TEST(loader, a_fault_names_file_line_and_key) {
  const std::string provider = "{models: {providers: {p: {baseUrl: 'http://h', models: [{id: 'm'}]}}},\n";
  const std::pair<std::string, std::string> rows[] = {
      {"{gateway: {\nport: 70000}}", ":2: gateway.port must be a whole number from 0 to 65535"},
      {"{gateway: {\nport: '80'}}", ":2: gateway.port must be a whole number"},
      {"{\ntools: {deny: ['a',\n1]}}", ":3: tools.deny[1] must be a string"},
      {"{tools: {exec: {\nask: 'no'}}}", ":2: tools.exec.ask must be one of off, on-miss, always"},
      {"{models: {providers: {\np: {}}}}", ":2: models.providers.p needs a baseUrl"},
      {"{models: {providers: {p: {\nbaseUrl: 'host:80'}}}}",
       ":2: models.providers.p.baseUrl must be an address"},
      {provider + "agents: {defaults: {model: 'q/m'}}}", ":2: agents.defaults.model.primary names a model"},
      {provider + "agents: {list: [{id: 'a', model: {fallbacks: [\n'p/n']}}]}}",
       ":3: agents.list[0].model.fallbacks[0] "},
      {"{agents: {list: [{id: 'a'},\n{id: 'A'}]}}", ":2: agents.list[1] repeats the id a"},
      {"{agents: {entries: {\n'../x': {}}}}", ":2: agents.entries.../x needs an id"},
      {"{gateway: {auth: {\ntoken: '${GONE}'}}}", ":2: gateway.auth.token needs the variable GONE"},
      {"{agents: {defaults: {\nworkspace: '${GONE}/w'}}}", ":2: agents.defaults.workspace must be complete"},
      {"{agents: {defaults: {\nuserTimezone: 'Berlin'}}}",
       ":2: agents.defaults.userTimezone must be an IANA zone"},
      {"\n[]", ":2: the config must be an object"},
  };
  for (const auto& [text, expected] : rows)
    EXPECT_THAT(fault_of(text), HasSubstr("/no/etc/c.json" + expected));
}

TEST(loader, expands_variables_and_paths) {
  const auto loaded = load(R"({
    env: {vars: {INLINE: 'from-config', PORT: '1'}},
    gateway: {port: '${PORT}', auth: {token: {source: 'env', provider: 'default', id: 'INLINE'}}},
    models: {providers: {p: {baseUrl: 'http://h', apiKey: '${GONE}', models: [{id: 'm'}]}}},
    agents: {entries: {a: {name: '${WHO} $${WHO} ${who}', workspace: '~/w'}, b: {workspace: 'w'}}},
  })",
                           {{"PORT", "4000"}, {"WHO", "${PORT}"}});
  EXPECT_EQ(loaded.values.gateway.port, 4000);
  EXPECT_EQ(loaded.values.gateway.auth.token.value, "from-config");
  EXPECT_EQ(loaded.values.models.providers.at("p").api_key.value, "");
  EXPECT_EQ(main_agent(loaded).name, "${PORT} ${WHO} ${who}");
  EXPECT_EQ(main_agent(loaded).workspace, "/no/home/w");
  EXPECT_EQ(loaded.values.agent({"b"})->workspace, "/no/etc/w");
  EXPECT_THAT(loaded.warnings,
              ElementsAre(HasSubstr(":4: models.providers.p.apiKey needs the variable GONE")));
}

TEST(loader, each_agent_has_its_own_workspace_and_model) {
  const auto loaded = load(R"({agents: {
    defaults: {workspace: '/w', model: {primary: 'big', fallbacks: ['openai/b']}, models: {'openai/a': {alias: 'Big'}}},
    list: [{id: 'Work', model: 'openai/c'}, {id: 'home', default: true}]}})");
  EXPECT_EQ(loaded.values.default_agent.value, "home");
  EXPECT_EQ(main_agent(loaded).workspace, "/w");
  EXPECT_EQ(main_agent(loaded).model, "openai/a");
  EXPECT_THAT(main_agent(loaded).fallbacks, ElementsAre("openai/b"));
  const auto& work = *loaded.values.agent({"work"});
  EXPECT_EQ(work.workspace, "/no/state/workspace-work");
  EXPECT_EQ(work.model, "openai/c");
  EXPECT_THAT(work.fallbacks, IsEmpty());
  EXPECT_EQ(loaded.values.agent({"main"}), nullptr);
}

TEST(loader, one_warning_names_every_ignored_key) {
  EXPECT_THAT(load("{update: {a: 1}, gateway: {mode: 'local', prot: 1}, channels: {irc: {}}}").warnings,
              ElementsAre(testing::EndsWith("these keys: update, gateway.prot, channels.irc")));
}

TEST(loader, an_ignored_restriction_is_refused) {
  const std::pair<std::string, std::string> rows[] = {
      {"agents: {defaults: {sandbox: {mode: 'non-main'}}}", "agents.defaults.sandbox"},
      {"agents: {list: [{id: 'a', sandbox: {mode: 'all'}}]}", "agents.list[0].sandbox"},
      {"tools: {byProvider: {'a/b.c': {deny: ['exec']}}}", "tools.byProvider.a/b.c.deny"},
      {"tools: {byProvider: {a: {profile: 'minimal'}}}", "tools.byProvider.a.profile"},
      {"tools: {subagents: {tools: {allow: ['read']}}}", "tools.subagents.tools.allow"},
      {"tools: {exec: {host: 'sandbox'}}", "tools.exec.host"},
      {"'tools.deny': ['exec']", "tools.deny"},
      {"gateway: {auth: {mode: 'password', password: 'hunter2'}}", "gateway.auth.mode"},
      {"gateway: {auth: {password: 'hunter2'}}", "gateway.auth.password"},
      {"gateway: {tls: {enabled: true}}", "gateway.tls.enabled"},
      {"gateway: {tools: {deny: ['x']}}", "gateway.tools.deny"},
      {"session: {sendPolicy: {rules: [{action: 'deny'}]}}", "session.sendPolicy.rules[0].action"},
      {"channels: {telegram: {botToken: 't', groups: {'1': {tools: {deny: ['exec']}}}}}",
       "channels.telegram.groups.1.tools.deny"},
      {"$include: './more.json5'", "$include"},
  };
  for (const auto& [text, key] : rows) {
    const auto fault = fault_of("{\n" + text + "}");
    EXPECT_THAT(fault, HasSubstr(":2: " + key + " is "));
    EXPECT_THAT(fault, Not(HasSubstr("hunter2")));
  }
}

TEST(loader, an_ignored_key_that_restricts_nothing_is_accepted) {
  for (const std::string text : {
           "agents: {defaults: {sandbox: {mode: 'off', docker: {readOnly: true}}}}",
           "tools: {byProvider: {a: {deny: [], allow: ['*'], profile: 'full', alsoAllow: ['x']}}}",
           "tools: {elevated: {allowFrom: {slack: ['U1']}}, fs: {workspaceOnly: true}}",
           "gateway: {auth: {mode: 'token', password: 'p', allowTailscale: false}, tls: {enabled: false}}",
           "gateway: {auth: {mode: 'none'}, nodes: {denyCommands: ['camera.snap']}}",
           "channels: {whatsapp: {allowFrom: ['+1']}}",
           "channels: {telegram: {enabled: false, groups: {'1': {tools: {deny: ['exec']}}}}}",
       })
    EXPECT_EQ(fault_of("{" + text + "}"), "");
}

TEST(loader, secrets_are_known_and_ordinary_values_are_not) {
  const auto loaded = load(
      R"({
    models: {providers: {p: {baseUrl: 'http://h', headers: {Authorization: 'Bearer ${T}'}, models: [{id: 'm'}]}}},
    mcp: {servers: {s: {command: 'x', env: {PATH: '${PATH}', DEBUG: '1', API_KEY: 'literal-key-0123'}}}},
    memory: {apiKey: '${G}'}})",
      {{"T", "t0ken"}, {"G", "g00gle"}, {"PATH", "/usr/local/bin:/usr/bin"}, {"OPENAI_API_KEY", "sk-1"}});
  for (const auto* text : {"t0ken", "g00gle", "sk-1", "x=literal-key-0123"})
    EXPECT_TRUE(loaded.values.reveals_secret(text)) << text;
  for (const auto* text : {"1", "", "/usr/local/bin:/usr/bin"})
    EXPECT_FALSE(loaded.values.reveals_secret(text)) << text;
}

TEST(loader, mcp_client_secret_is_a_secret_and_auth_method_is_not) {
  const auto loaded = load(R"({mcp: {servers: {s: {url: 'https://mcp.test', auth: 'oauth',
    oauth: {clientId: 'client', clientSecret: 'client-secret-0123'}}}}})");
  EXPECT_THAT(loaded.values.secrets, testing::ElementsAre("client-secret-0123"));
}

} // namespace
} // namespace holdfast
