#include "test/unit/tools/hosting.hpp"

namespace holdfast {
namespace {

using enum tool_operation;

class tool_host_test : public hosting {
 protected:
  void offer(tool::action action, effect_class effect = effect_class::opaque) {
    host.offer("test", {{.spec = {.name = "probe", .effect = effect}, .run = std::move(action)}});
  }
  call_row call = new_call("probe");
};

TEST_F(tool_host_test, a_repeated_operation_only_redirects_the_report) {
  std::vector<tool_call> begun;
  offer([&](const tool_call& one) { begun.push_back(one); });
  const auto older = send(run, call);
  const auto newer = send(settle, call);
  io.poll();
  ASSERT_EQ(begun.size(), 1U);
  begun[0].succeed("first\xFF");
  begun[0].succeed("second");
  EXPECT_EQ(await(newer).text,
            "first\uFFFD\n[The text is not valid UTF-8: U+FFFD replaces the invalid bytes.]");
  EXPECT_FALSE(older->has_value());
}

TEST_F(tool_host_test, a_tool_that_throws_or_forgets_or_is_gone_fails_that_call) {
  offer([](const tool_call&) { throw std::runtime_error("oops"); });
  EXPECT_EQ(use("probe"), "error: The tool failed: oops");
  offer([](const tool_call&) {});
  EXPECT_EQ(use("probe"), "error: The tool ended without a result.");
  host.offer("test", {});
  EXPECT_EQ(use("probe"), "error: The tool probe is no longer available.");
  EXPECT_TRUE(perform(prepare, call).is_error);
  EXPECT_EQ(perform<tool_unknown>(settle, call).call, call.id);
  EXPECT_EQ(perform<tool_released>(release, call).call, call.id);
}

TEST_F(tool_host_test, settling_never_runs_a_call_again) {
  for (const auto effect : {effect_class::opaque, effect_class::keyed, effect_class::replay_safe}) {
    offer([](const tool_call& one) { one.succeed("ran"); }, effect);
    EXPECT_EQ(perform<tool_unknown>(settle, call).call, call.id);
  }
}

TEST_F(tool_host_test, stop_and_release_reach_a_call_under_way) {
  offer([](const tool_call& one) { one.on_stop([one] { one.fail("stopped"); }); });
  for (const auto operation : {stop, release}) {
    const auto waiting = send(run, call);
    send(operation, call);
    EXPECT_EQ(await(waiting).text, "stopped");
  }
}

TEST_F(tool_host_test, hooks_surround_every_call) {
  offer([](const tool_call& one) { one.succeed("ran"); });
  host.set_hooks(
      {.before =
           [](const call_row& row, const sink<std::optional<std::string>>& refusal) {
             refusal(row.name == "message" ? std::optional<std::string>{"no"} : std::nullopt);
           },
       .after = [](const call_row&, const tool_finished& outcome,
                   const sink<tool_finished>& pass_on) { pass_on({.text = outcome.text + "!"}); }});
  EXPECT_EQ(perform<tool_prepared>(prepare, call).call, call.id);
  EXPECT_EQ(perform<tool_prepared>(prepare, new_call("sessions_spawn")).evidence, "");
  EXPECT_EQ(perform(prepare, new_call("message")).text, "no");
  EXPECT_EQ(use("probe"), "ran!");
}

TEST_F(tool_host_test, the_catalog_follows_offers_and_no_source_takes_anothers_name) {
  int changes = 0;
  host.on_catalog_change([&] { ++changes; });
  const auto inner = host.catalog()->size();
  offer([](const tool_call& one) { one.succeed("mine"); });
  host.offer("other", {{.spec = {.name = "probe"}}, {.spec = {.name = "message"}}});
  EXPECT_EQ(host.catalog()->size(), inner + 1);
  EXPECT_EQ(changes, 2);
  EXPECT_EQ(use("probe"), "mine");
}

} // namespace
} // namespace holdfast
