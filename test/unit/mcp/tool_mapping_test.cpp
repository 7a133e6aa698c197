#include "app/mcp/tool_mapping.hpp"

#include <gmock/gmock.h>

namespace holdfast {
namespace {

TEST(mcp_names, are_accepted_by_providers_and_never_collide) {
  EXPECT_EQ(offered_name("files", "read-text_file"), "files__read-text_file");
  const std::vector<std::string> parts{
      "a", "a_", "_a", "a__a", "a.a", "a_a", "a a", "7", "", "é", std::string(70, 'x'), std::string(71, 'x')};
  std::set<std::string> names;
  for (const auto& server : parts)
    for (const auto& tool : parts) {
      const auto name = offered_name(server, tool);
      EXPECT_THAT(name, testing::MatchesRegex("[A-Za-z][A-Za-z0-9_-]{0,63}"));
      EXPECT_THAT(name, testing::HasSubstr("__"));
      EXPECT_TRUE(names.insert(name).second) << name;
    }
}

const json::array listed = json::parse(R"([
  {"name":"look","annotations":{"readOnlyHint":true},"inputSchema":{"$schema":"x"}},
  {"name":"send"},{"name":"send"},{"description":"nameless"},7])")
                               .as_array();

TEST(mcp_tools, are_opaque_unless_the_config_says_otherwise) {
  using enum effect_class;
  const struct {
    mcp_server_settings config;
    std::vector<effect_class> effects;
  } rows[] = {
      {{}, {opaque, opaque}},
      {{.trust_read_only_hints = true}, {replay_safe, opaque}},
      {{.replay_safe = {"se*"}}, {opaque, replay_safe}},
      {{.tool_filter = {.include = {"look"}}, .trust_read_only_hints = true}, {replay_safe}},
      {{.tool_filter = {.include = {"*"}, .exclude = {"look"}}, .trust_read_only_hints = true}, {opaque}}};
  for (const auto& row : rows) {
    std::vector<effect_class> effects;
    for (const auto& tool : map_tools("s", row.config, listed)) {
      effects.push_back(tool.spec.effect);
      EXPECT_EQ(tool.spec.parameters, json::parse(R"({"type":"object","properties":{}})").as_object());
    }
    EXPECT_EQ(effects, row.effects) << &row - rows;
  }
}

TEST(mcp_calls, keep_a_null_only_where_the_schema_wants_one) {
  const tool_spec tool{
      .parameters = json::parse(R"({"properties":{"a":{"type":"string"},"b":{"type":["string","null"]}}})")
                        .as_object()};
  EXPECT_EQ(arguments_for(tool, {{"a", nullptr}, {"b", nullptr}, {"c", 1}}),
            (json::object{{"b", nullptr}, {"c", 1}}));
}

TEST(mcp_instructions, are_appended_to_first_tool_and_truncated) {
  auto tools = map_tools("s", {}, listed);
  append_instructions(tools, "s", "Look first." + std::string(10'000, 'x'));
  EXPECT_THAT(tools[0].spec.description, testing::HasSubstr("server s for all of its tools:\nLook first."));
  EXPECT_THAT(tools[0].spec.description, testing::EndsWith("x [truncated]"));
  EXPECT_LT(tools[0].spec.description.size(), 4100U);
  EXPECT_EQ(tools[1].spec.description, "");
}

} // namespace
} // namespace holdfast
