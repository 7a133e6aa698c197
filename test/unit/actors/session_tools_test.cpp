#include <gmock/gmock.h>

#include "actors/tools/inner_tools.hpp"
#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

using testing::HasSubstr;

tool_result_block last_result(session_rig& rig) {
  return std::get<tool_result_block>(rig.history().back().blocks.at(0));
}

TEST(tool_loop, bad_arguments_go_back_to_the_model_and_never_run) {
  session_rig rig;
  rig.offer({{.name = "read", .parameters = {{"type", "object"}, {"required", {"path"}}}}});
  rig.say("hello");
  for (const auto* arguments : {"{}", "{\"path\":", "[]"}) {
    rig.call("read", arguments);
    EXPECT_TRUE(rig.acted<tool_request>().empty());
    EXPECT_TRUE(last_result(rig).is_error);
  }
}

TEST(tool_loop, the_bounds_on_steps_and_on_a_result_are_stated_when_hit) {
  session_rig rig;
  rig.config.max_steps = 1;
  rig.config.max_result_bytes = 100;
  rig.offer({{.name = "read"}});
  rig.say("hello");
  rig.call("read");
  rig.feed(tool_finished{rig.acted<tool_request>().at(0).call.id, std::string(1000, 'x')});
  EXPECT_THAT(std::get<tool_result_block>(rig.history().at(2).blocks.at(0)).text,
              HasSubstr("900 bytes left out"));
  EXPECT_THAT(rig.last_text(), HasSubstr("limit of 1 model steps"));
}

TEST(tool_loop, an_ordered_call_runs_after_those_before_it_and_before_those_after_it) {
  session_rig rig;
  rig.offer({{.name = "read"}, {.name = "write", .ordered = true}});
  rig.say("hello");
  rig.answer({tool_call_block{"a", "read"}, tool_call_block{"b", "read"}, tool_call_block{"c", "write"},
              tool_call_block{"d", "read"}});
  for (const auto* expected : {"ab", "c", "d"}) {
    std::string started;
    for (const auto& request : rig.acted<tool_request>()) {
      started += request.call.block_id;
      rig.feed(tool_finished{request.call.id});
    }
    EXPECT_EQ(started, expected);
  }
}

TEST(tool_loop, an_owners_tool_is_neither_offered_to_nor_run_for_anyone_else) {
  session_rig rig;
  rig.offer({{.name = "gateway", .owner_only = true}});
  rig.claim.owner = false;
  rig.say("hello");
  EXPECT_TRUE(rig.acted<call_model>().at(0).tools->empty());
  rig.call("gateway");
  EXPECT_TRUE(rig.acted<tool_request>().empty());
}

void allow_date_always(session_rig& rig) {
  rig.offer({{.name = "exec"}});
  rig.config.agents.begin()->second.exec = {};
  rig.say("hello");
  rig.call("exec", R"({"command":"date"})");
  const auto call = rig.published<approval_requested>().at(0).call.id;
  rig.feed(resolve_approval{call, approval_decision::allow_always});
  rig.feed(tool_finished{call});
}

TEST(approvals, allow_always_covers_the_same_command_and_no_other) {
  session_rig rig;
  allow_date_always(rig);
  rig.restart();
  rig.grant_slot();
  rig.call("exec", R"({"command":"date"})");
  rig.feed(tool_finished{rig.acted<tool_request>().at(0).call.id});
  rig.call("exec", R"({"command":"date; id"})");
  EXPECT_EQ(rig.published<approval_requested>().size(), 1U);
}

TEST(approvals, grants_and_the_allowlist_serve_only_the_owner) {
  session_rig rig;
  allow_date_always(rig);
  rig.config.agents.begin()->second.exec.allowlist = {"ls"};
  rig.answer("done");
  rig.claim = {.source = turn_source::channel, .requester = "guest"};
  rig.say("run them");
  for (const auto* arguments : {R"({"command":"date"})", R"({"command":"ls"})", R"({"command":"ls"})"}) {
    rig.call("exec", arguments);
    const auto call = rig.published<approval_requested>().at(0).call.id;
    rig.feed(resolve_approval{call, approval_decision::allow_always});
    rig.feed(tool_finished{call});
  }
  EXPECT_EQ(rig.state.grants.size(), 1U);
}

TEST(approvals, a_revoked_grant_stops_working_in_a_loaded_session) {
  session_rig rig;
  allow_date_always(rig);
  rig.config.revoked_grants = rig.state.grants;
  rig.call("exec", R"({"command":"date"})");
  EXPECT_EQ(rig.published<approval_requested>().size(), 1U);
}

TEST(spawning, depth_fan_out_and_agent_are_bounded) {
  session_rig rig;
  rig.offer(inner_tools());
  rig.config.max_children = 1;
  rig.say("hello");
  rig.call("sessions_spawn", R"({"task":"t","agentId":"admin"})");
  EXPECT_THAT(last_result(rig).text, HasSubstr("its parent's agent"));
  rig.call("sessions_spawn", R"({"task":"t"})");
  EXPECT_THAT(last_result(rig).text, HasSubstr("accepted"));
  rig.call("sessions_spawn", R"({"task":"t"})");
  EXPECT_THAT(last_result(rig).text, HasSubstr("at most 1 subagents"));
  rig.config.max_spawn_depth = 0;
  rig.call("sessions_spawn", R"({"task":"t"})");
  EXPECT_THAT(last_result(rig).text, HasSubstr("nest at most"));
  EXPECT_EQ(handoff_receivers(rig.db.reader()).size(), 1U);
}

TEST(restarting, the_result_the_sentinel_and_the_turns_end_are_one_step) {
  session_rig rig;
  rig.offer({{.name = "exec", .effect = effect_class::checkable}});
  rig.say("hello");
  rig.call("exec", R"({"command":"holdfast gateway restart"})");
  const auto call = rig.acted<tool_request>().at(0).call.id;
  ASSERT_EQ(rig.feed(restart_by_command{call, "then check the log"}), restart_timing::after_call);
  rig.feed(tool_finished{call});
  EXPECT_EQ(rig.turn().stage, turn_stage::ended);
  EXPECT_EQ(rig.acted<stop_order>().at(0).cause, stop_cause::agent_request);
  rig.grant_slot();
  EXPECT_TRUE(rig.effects.empty()) << "the continuation belongs to the next boot";
  rig.restart();
  rig.grant_slot();
  EXPECT_THAT(text_of(rig.acted<call_model>().at(0).context.back()->blocks), HasSubstr("then check the log"));
}

} // namespace
} // namespace holdfast
