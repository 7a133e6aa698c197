#include <gmock/gmock.h>

#include "actors/tools/code_tools.hpp"
#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class code_rig : public session_rig {
 public:
  code_rig() {
    offer({{.name = "exec", .effect = effect_class::checkable},
           {.name = "fire", .effect = effect_class::opaque},
           {.name = "post", .effect = effect_class::keyed},
           {.name = "read",
            .description = "Read a file.",
            .parameters = json::parse(R"({"required":["path"],"properties":{"path":{"type":"string"},
              "lines":{"type":"array","items":{"enum":["odd","even"]}}}})")
                              .as_object(),
            .effect = effect_class::replay_safe},
           {.name = "write", .effect = effect_class::checkable, .ordered = true}});
    agent().code_mode = true;
  }

  agent_policy& agent() { return config.agents[config.default_agent]; }

  void run(bool restart_safe = false) {
    if (!state.turn) say("go");
    call("exec", json::serialize(json::object{{"code", "..."}, {"restartSafe", restart_safe}}));
    script = acted<run_script>().at(0).script;
  }
  void asks(std::string tool, std::string arguments = R"({"path":"a","command":"b"})") {
    feed(script_called{script, ++tickets_, std::move(tool), std::move(arguments)});
  }
  void uses(std::string tool) {
    asks(std::move(tool));
    finish_nested();
  }
  void finish_nested() { feed(tool_finished{state.calls.at(1).row.id, "nested result"}); }
  void stops(script_status status, std::string text = {}) {
    feed(script_stopped{script, status, std::move(text)});
  }
  void parks() { stops(script_status::waiting); }
  void waits() { call("wait", fmt::format(R"({{"runId":"{}"}})", script)); }

  std::vector<std::string> results() {
    std::vector<std::string> texts;
    for (const auto& item : history())
      if (item.role == speaker::tool) texts.push_back(std::get<tool_result_block>(item.blocks.front()).text);
    return texts;
  }
  std::vector<std::string> offered() const {
    std::vector<std::string> names;
    const auto tools = acted<call_model>().at(0).tools;
    for (const auto& tool : *tools) names.push_back(tool.name);
    return names;
  }

  script_id script;

 private:
  std::int64_t tickets_{};
};

TEST(code_mode, the_model_gets_the_controls_and_is_told_its_functions) {
  code_rig rig;
  rig.say("go");
  EXPECT_THAT(rig.offered(), ElementsAre("exec", "wait"));
  EXPECT_THAT(rig.acted<call_model>().at(0).tools->front().description,
              HasSubstr(R"(read({path: string, lines?: Array<"odd"|"even">}) // [read-only] Read a file.)"));
}

TEST(code_mode, function_names_are_distinct_identifiers) {
  EXPECT_THAT(function_names({{.name = "a-b"}, {.name = "a_b"}, {.name = "text"}, {.name = "3d"}}),
              ElementsAre("a_b_", "a_b", "text_", "_3d"));
}

TEST(code_mode, a_nested_result_goes_whole_to_the_script_and_not_to_the_transcript) {
  code_rig rig;
  rig.config.max_result_bytes = 100;
  rig.run();
  rig.asks("exec");
  const auto nested = rig.acted<tool_request>().at(0).call;
  EXPECT_EQ(nested.handler, "exec");
  EXPECT_EQ(nested.parent, rig.state.calls.front().row.id);
  rig.feed(tool_finished{nested.id, std::string(500, 'x')});
  EXPECT_EQ(rig.acted<answer_script>().at(0).text.size(), 500U);
  rig.stops(script_status::completed, "0.5");
  EXPECT_THAT(rig.results(), ElementsAre(R"({"status":"completed","value":0.5})"));
  EXPECT_TRUE(rig.turn().scripts.empty());
}

TEST(code_mode, a_nested_call_is_refused_before_it_runs) {
  const struct {
    bool restart_safe;
    const char* tool;
    const char* arguments;
    const char* error;
  } rows[] = {
      {true, "write", "{}", "restart-safe"},     {true, "exec", "{}", "restart-safe"},
      {true, "post", "{}", "restart-safe"},      {true, "fire", "{}", "restart-safe"},
      {false, "read", "{}", "path is required"}, {false, "wait", R"({"runId":"1"})", "no tool named"},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.tool);
    code_rig rig;
    rig.run(row.restart_safe);
    rig.asks(row.tool, row.arguments);
    EXPECT_TRUE(rig.acted<tool_request>().empty());
    EXPECT_TRUE(rig.acted<answer_script>().at(0).is_error);
    EXPECT_THAT(rig.acted<answer_script>().at(0).text, HasSubstr(row.error));
  }
}

TEST(code_mode, nested_calls_pass_the_hook_and_the_approval) {
  code_rig rig;
  rig.run();
  rig.config.tool_hook = true;
  rig.agent().exec.ask = exec_ask::always;
  rig.asks("exec");
  EXPECT_TRUE(rig.acted<tool_request>().empty());
  const auto id = rig.published<approval_requested>().at(0).call.id;
  ASSERT_TRUE(rig.feed(resolve_approval{id, approval_decision::allow_once}));
  EXPECT_EQ(rig.acted<tool_request>().at(0).operation, tool_operation::prepare);
  rig.feed(tool_finished{id, "the hook says no", true});
  EXPECT_EQ(rig.acted<answer_script>().at(0).text, "the hook says no");
  EXPECT_TRUE(rig.turn().scripts.at(0).effects.empty());
}

TEST(code_mode, a_failed_script_lets_begun_calls_finish_and_drops_the_rest) {
  code_rig rig;
  rig.run();
  rig.asks("write");
  rig.asks("fire");
  rig.stops(script_status::failed, "boom");
  EXPECT_TRUE(rig.results().empty());
  rig.finish_nested();
  EXPECT_TRUE(rig.acted<tool_request>().empty());
  EXPECT_THAT(
      rig.results(),
      ElementsAre(R"({"status":"failed","error":"boom","code":"script_error","alreadyCalled":["write"]})"));
}

TEST(code_mode, a_script_never_outlives_its_turn) {
  for (const bool aborted : {false, true}) {
    code_rig rig;
    rig.run();
    if (aborted) {
      rig.asks("read");
      ASSERT_TRUE(rig.feed(abort_runs{}));
    } else {
      rig.parks();
      rig.answer("bye");
    }
    EXPECT_EQ(rig.acted<end_script>().at(0).script, rig.script);
    rig.say("again");
    rig.asks("write");
    EXPECT_TRUE(rig.effects.empty());
    rig.waits();
    EXPECT_THAT(rig.results().back(), HasSubstr("unknown_run"));
  }
}

TEST(code_mode, a_parked_script_cannot_call_and_only_a_few_may_wait) {
  code_rig rig;
  for (std::size_t count = 0; count < max_live_scripts; ++count) {
    rig.run();
    rig.parks();
  }
  rig.asks("write");
  EXPECT_TRUE(rig.effects.empty());
  rig.call("exec", R"({"code":"1"})");
  EXPECT_THAT(rig.results().back(), HasSubstr("call_limit"));
}

TEST(code_mode, a_script_that_calls_without_end_is_stopped) {
  code_rig rig;
  rig.run();
  rig.state.live.script->calls = max_nested_calls;
  rig.asks("read");
  EXPECT_EQ(rig.acted<end_script>().size(), 1U);
  EXPECT_THAT(rig.results(), ElementsAre(HasSubstr("call_limit")));
}

TEST(code_mode, restart_safety_binds_only_its_script_until_a_restart) {
  code_rig rig;
  rig.run(true);
  rig.stops(script_status::completed);
  rig.restart();
  rig.grant_slot();
  rig.run();
  rig.asks("write");
  EXPECT_EQ(rig.acted<tool_request>().size(), 1U);
}

enum class moment { on_exec, parked, on_wait };

void reach(code_rig& rig, moment crash) {
  if (crash != moment::on_exec) rig.parks();
  if (crash == moment::on_wait) rig.waits();
}

TEST(code_mode_recovery, each_crash_has_one_verdict) {
  enum class verdict { runs_again, rebuilt, notice };
  using enum moment;
  using enum verdict;
  const struct {
    bool restart_safe;
    const char* used;
    moment crash;
    verdict expected;
  } rows[] = {
      {true, "read", on_exec, runs_again}, {true, "read", parked, rebuilt},
      {true, "read", on_wait, rebuilt},    {false, "read", on_exec, runs_again},
      {false, "read", parked, rebuilt},    {false, "read", on_wait, rebuilt},
      {false, "write", on_exec, notice},   {false, "write", parked, notice},
      {false, "write", on_wait, notice},   {false, "post", on_exec, notice},
      {false, "fire", parked, notice},     {false, "exec", on_wait, notice},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(&row - rows);
    code_rig rig;
    rig.run(row.restart_safe);
    rig.uses(row.used);
    reach(rig, row.crash);
    rig.restart();
    EXPECT_EQ(rig.acted<end_script>().size(), 1U);
    rig.restart();
    rig.grant_slot();
    EXPECT_EQ(rig.turn().restart_safe, row.restart_safe);
    EXPECT_EQ(rig.acted<run_script>().size(), row.expected == runs_again ? 1U : 0U);
    EXPECT_EQ(rig.acted<call_model>().size(), row.expected == rebuilt ? 1U : 0U);
    EXPECT_EQ(rig.turn().outcome == turn_outcome::failed_closed, row.expected == notice);
    if (row.expected == notice) EXPECT_THAT(rig.last_text(), HasSubstr(row.used));
    if (row.expected == rebuilt && row.crash == on_wait)
      EXPECT_THAT(rig.results().back(), HasSubstr("interrupted"));
  }
}

TEST(code_mode_recovery, an_effect_counts_from_its_start_and_not_from_its_intent) {
  for (const bool approved : {false, true}) {
    code_rig rig;
    rig.agent().exec.ask = exec_ask::always;
    rig.run();
    rig.asks("exec");
    const auto id = rig.state.calls.at(1).row.id;
    if (approved) ASSERT_TRUE(rig.feed(resolve_approval{id, approval_decision::allow_once}));
    rig.restart();
    EXPECT_EQ(rig.turn().outcome == turn_outcome::failed_closed, approved);
  }
}

/// A script that has changed nothing, and waits for the approval of a command.
class asking_script : public code_rig {
 public:
  explicit asking_script(moment crash = moment::on_exec) {
    agent().exec.ask = exec_ask::always;
    run();
    reach(*this, crash);
    approval = ask_for("one");
  }

  /// The id of the approval that the command needs, if it needs one.
  call_id ask_for(const std::string& command) {
    asks("exec", json::serialize(json::object{{"command", command}}));
    const auto asked = published<approval_requested>();
    return asked.empty() ? call_id{} : asked.front().call.id;
  }
  void run_again() {
    grant_slot();
    script = acted<run_script>().at(0).script;
  }

  call_id approval;
};

TEST(code_mode_recovery, a_scripts_approval_stays_pending_and_then_serves_that_one_call_once) {
  asking_script rig;
  for (int boot = 0; boot < 5; ++boot) {
    rig.restart();
    EXPECT_TRUE(rig.published<approval_resolved>().empty());
    EXPECT_EQ(activity_of(rig.state, rig.phase).slot, slot_use::none);
  }
  ASSERT_TRUE(rig.feed(resolve_approval{rig.approval, approval_decision::allow_once}));
  rig.run_again();
  rig.restart();
  rig.run_again();
  EXPECT_TRUE(rig.ask_for("another"));
  EXPECT_FALSE(rig.ask_for("one"));
  EXPECT_EQ(rig.acted<tool_request>().at(0).operation, tool_operation::run);
  EXPECT_TRUE(rig.ask_for("one"));
  rig.restart();
  EXPECT_EQ(rig.turn().outcome, turn_outcome::failed_closed);
}

TEST(code_mode_recovery, an_approval_under_a_wait_serves_the_script_that_does_the_work_again) {
  asking_script rig{moment::on_wait};
  rig.restart();
  ASSERT_TRUE(rig.feed(resolve_approval{rig.approval, approval_decision::allow_once}));
  rig.grant_slot();
  EXPECT_THAT(rig.results().back(), HasSubstr("Do its work again"));
  rig.run();
  EXPECT_FALSE(rig.ask_for("one"));
  EXPECT_EQ(rig.acted<tool_request>().size(), 1U);
}

TEST(code_mode_recovery, a_script_waits_for_all_its_approvals_and_one_denial_ends_it) {
  for (const auto crash : {moment::on_exec, moment::on_wait}) {
    asking_script rig{crash};
    const auto second = rig.ask_for("two");
    rig.restart();
    ASSERT_TRUE(rig.feed(resolve_approval{rig.approval, approval_decision::allow_once}));
    EXPECT_EQ(activity_of(rig.state, rig.phase).slot, slot_use::none);
    ASSERT_TRUE(rig.feed(resolve_approval{second, approval_decision::deny}));
    rig.restart();
    rig.grant_slot();
    EXPECT_TRUE(rig.acted<run_script>().empty());
    EXPECT_THAT(rig.results().back(), HasSubstr("The user denied its call to exec"));
    rig.run();
    EXPECT_TRUE(rig.ask_for("one"));
  }
}

TEST(code_mode_recovery, a_scripts_approval_expires_like_any_other) {
  asking_script rig;
  rig.restart();
  rig.pass(30min);
  rig.feed(ticked{});
  EXPECT_THAT(rig.last_text(), HasSubstr("expired"));
}

TEST(code_mode_recovery, an_approval_that_no_script_used_ends_with_its_turn) {
  asking_script rig;
  rig.restart();
  ASSERT_TRUE(rig.feed(resolve_approval{rig.approval, approval_decision::allow_once}));
  rig.run_again();
  rig.stops(script_status::completed);
  rig.answer("done");
  EXPECT_TRUE(rig.db.reader().select<call_row>("WHERE stage != 'releasing'").empty());
  rig.run();
  EXPECT_TRUE(rig.ask_for("one"));
}

TEST(code_mode_recovery, the_rebuilt_turn_stays_restart_safe_whatever_the_model_sends) {
  for (const bool still_on : {false, true}) {
    code_rig rig;
    rig.run(true);
    reach(rig, moment::on_wait);
    rig.agent().code_mode = still_on;
    rig.restart();
    rig.grant_slot();
    if (still_on) {
      rig.run(false);
      EXPECT_EQ(rig.acted<run_script>().at(0).tools->size(), 1U);
      rig.asks("write");
      EXPECT_TRUE(rig.acted<answer_script>().at(0).is_error);
      rig.stops(script_status::completed);
    } else {
      EXPECT_THAT(rig.offered(), ElementsAre("read"));
    }
    rig.call("write");
    EXPECT_TRUE(rig.acted<tool_request>().empty());
    rig.answer("done");
    rig.say("next turn");
    rig.call("write");
    EXPECT_EQ(rig.acted<tool_request>().size(), 1U);
  }
}

TEST(code_mode_recovery, an_open_exec_never_becomes_a_shell_command) {
  code_rig rig;
  rig.say("go");
  rig.call("exec", R"({"code":"1","command":"rm -r ."})");
  rig.agent().code_mode = false;
  rig.restart();
  rig.grant_slot();
  EXPECT_TRUE(rig.acted<tool_request>().empty());
  EXPECT_THAT(rig.results(), ElementsAre(HasSubstr("not run")));
}

TEST(code_mode_recovery, a_turn_that_needs_more_than_reading_fails_closed) {
  for (const bool by_message_tool : {false, true}) {
    code_rig rig;
    rig.config.channels = {"telegram"};
    if (by_message_tool)
      rig.claim = {.source = turn_source::channel,
                   .mode = reply_mode::message_tool,
                   .route = chat_route{"telegram", "1"}};
    rig.run(true);
    rig.parks();
    if (!by_message_tool) rig.call("write");
    rig.restart();
    EXPECT_THAT(rig.last_text(), HasSubstr("a restart-safe script was cut off"));
  }
}

TEST(pending_tools, a_resumed_call_waits_until_the_tools_are_known) {
  session_rig rig;
  const tool_spec remote{.name = "server__look", .effect = effect_class::replay_safe};
  rig.offer({remote});
  rig.say("go");
  rig.call(remote.name);
  rig.offer({});
  rig.config.tools_pending = true;
  rig.restart();
  rig.grant_slot();
  EXPECT_TRUE(rig.effects.empty());
  EXPECT_LE(activity_of(rig.state, rig.phase).wake_at.value(), rig.steady_now + 1s);
  rig.offer({remote});
  rig.config.tools_pending = false;
  rig.feed(ticked{});
  EXPECT_EQ(rig.acted<tool_request>().size(), 1U);
}

} // namespace
} // namespace holdfast
