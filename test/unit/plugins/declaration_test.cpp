#include <gmock/gmock.h>

#include "actors/plugins/manifest.hpp"
#include "app/plugins/loader.hpp"

namespace holdfast {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Each right message compiles, and each wrong one beside it does not.

template <class Command, class Answer>
constexpr bool can_send =
    requires(plugin_gateway gateway, void (*then)(result<Answer>)) { gateway.send(Command{}, then); };
static_assert(can_send<submit_turn, turn_accepted>);
static_assert(!can_send<submit_turn, run_ended>, "a callback for another answer");
static_assert(!can_send<delete_session, bool>, "a message of the gateway's own");
static_assert(!can_send<std::string, done>, "no message at all");

template <class Event, class Taken>
constexpr bool can_subscribe =
    requires(plugin self, void (*take)(const Taken&)) { self.subscribe<Event>(take); };
static_assert(can_subscribe<run_ended, run_ended>);
static_assert(!can_subscribe<run_ended, run_started>, "a handler for another event");
static_assert(!can_subscribe<submit_turn, submit_turn>, "not an event");

template <class Handler>
constexpr bool can_guard = std::is_assignable_v<decltype(plugin::before_tool_call)&, Handler*>;
static_assert(can_guard<tool_verdict(const pending_tool_call&)>);
static_assert(can_guard<void(const pending_tool_call&, reply<tool_verdict>)>);
static_assert(!can_guard<tool_verdict(const incoming_turn&)>, "a handler for another question");
static_assert(!can_guard<reply_verdict(const pending_tool_call&)>, "the answer to another question");
static_assert(!can_guard<bool(const pending_tool_call&)>, "an answer whose meaning is unclear");
static_assert(!can_guard<void(const pending_tool_call&)>, "no answer");
static_assert(!can_guard<void(const pending_tool_call&, reply<std::string>)>, "a reply of another type");

plugin blank(std::string name) {
  return {std::move(name), {}, plugin_gateway{nullptr}};
}

plugin_tool tool_named(std::string name) {
  return {.name = std::move(name), .run = [](const tool_use&) { return std::string{}; }};
}

session_owner owner_of(std::string prefix) {
  return {std::move(prefix), [](const interrupted_turn&) { return owner_choice::resume; }};
}

TEST(plugin_manifest, a_tool_that_declares_no_effect_is_opaque) {
  auto self = blank("p");
  self.tools = {tool_named("t")};
  EXPECT_EQ(manifest_of(self, {}).tools.at(0).spec.effect, effect_class::opaque);
}

TEST(plugin_manifest, what_is_malformed_or_taken_is_refused_by_name) {
  auto first = blank("first");
  first.tools = {tool_named("taken")};
  first.owner = owner_of("agent:main:a");
  const std::vector others{manifest_of(first, {})};
  const struct {
    void (*declare)(plugin&);
    const char* complaint;
  } rows[] = {
      {[](plugin& p) { p.tools = {tool_named("a b")}; }, R"(the name of the tool "a b" must be)"},
      {[](plugin& p) { p.tools = {tool_named("t"), tool_named("t")}; }, R"(adds the tool "t" twice)"},
      {[](plugin& p) { p.tools = {tool_named("taken")}; }, "is taken by the plugin first"},
      {[](plugin& p) { p.tools = {{.name = "t"}}; }, "has no handler"},
      {[](plugin& p) { p.tools.emplace_back(tool_named("t")).parameters = {}; }, "needs parameters"},
      {[](plugin& p) { p.tools.emplace_back(tool_named("t")).timeout = duration::max(); }, "the timeout of"},
      {[](plugin& p) { p.timeout = 0s; }, "the timeout of"},
      {[](plugin& p) { p.providers = {{.name = "m"}}; }, "has no handler"},
      {[](plugin& p) { p.channel.emplace(); }, "its channel has no handler"},
      {[](plugin& p) { p.channel = {{.max_length = 0}, [](const channel_request&) {}}; }, "max_length"},
      {[](plugin& p) { p.owner = owner_of("ticket-"); }, R"(must start with "agent:")"},
      {[](plugin& p) { p.owner = owner_of("agent:main:"); }, "is taken by the plugin first"},
      {[](plugin& p) { p.owner = owner_of("agent:main:ab"); }, "is taken by the plugin first"},
  };
  for (const auto& row : rows) {
    auto self = blank("second");
    row.declare(self);
    EXPECT_THAT([&] { manifest_of(self, others); }, ThrowsMessage<plugin_error>(HasSubstr(row.complaint)));
  }
}

TEST(plugin_loader, a_linked_plugin_needs_no_entry_and_can_be_switched_off) {
  const std::vector<linked_plugin> linked{{"c"}, {"b"}, {"a"}};
  plugins_settings wanted{
      .entries = {{"b", {.enabled = false}}, {"c", {.config = {{"key", 1}}}}, {"telegram", {}}}};
  const auto found = find_plugins(wanted, linked);
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].name, "a");
  EXPECT_EQ(found[1].config.at("key"), 1);
  wanted.enabled = false;
  EXPECT_TRUE(find_plugins(wanted, linked).empty());
}

TEST(plugin_loader, an_entry_names_exactly_one_plugin) {
  const std::vector<linked_plugin> linked{{"a"}};
  EXPECT_THAT([&] { find_plugins({.entries = {{"guard", {}}}}, linked); },
              ThrowsMessage<plugin_error>(HasSubstr("plugins.entries.guard.path")));
  EXPECT_THAT([&] { find_plugins({.entries = {{"a", {.path = path_setting{"/a.so"}}}}}, linked); },
              ThrowsMessage<plugin_error>(HasSubstr("linked in")));
}

} // namespace
} // namespace holdfast
