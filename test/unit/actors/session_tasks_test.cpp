#include <gmock/gmock.h>

#include "actors/task/address.hpp"
#include "actors/tools/inner_tools.hpp"
#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

using testing::HasSubstr;

class task_rig : public session_rig {
 public:
  explicit task_rig(std::string key = "agent:main:main") : session_rig(std::move(key)) {
    auto tools = inner_tools();
    tools.push_back({.name = "exec", .effect = effect_class::checkable});
    offer(std::move(tools));
  }

  task_id background() {
    call("exec", R"({"command":"make"})");
    const auto id = acted<tool_request>().at(0).call.id;
    feed(tool_finished{.call = id, .backgrounded = true});
    return {id.value};
  }
  /// A whole turn, which leaves a command running.
  task_id leave_command() {
    say("build it");
    const auto id = background();
    answer("started");
    return id;
  }
  task_id spawn() {
    call("sessions_spawn", R"({"task":"t"})");
    return state.row->children.back();
  }
  result<admission> hear_of(task_id id) {
    return feed(submit{.run = {fmt::format("task:{}:ended", id)},
                       .blocks = {text_block{"it ended"}},
                       .claim = {.source = turn_source::task, .report_to = claim.report_to},
                       .kind = turn_kind::announcement,
                       .ended_task = id},
                true);
  }
  std::size_t cancels(task_id id) { return handed_to<cancel_task>(address_of(id)).size(); }
};

TEST(background_commands, stop_and_delete_end_them_and_a_new_conversation_does_not) {
  const struct {
    void (*act)(task_rig&);
    std::size_t cancels;
    const char* reply;
  } rows[] = {
      {[](task_rig& rig) { rig.say("/stop"); }, 1, "Stopped."},
      {[](task_rig& rig) { rig.feed(abort_runs{}); }, 1, nullptr},
      {[](task_rig& rig) { rig.feed(delete_session{}); }, 1, nullptr},
      {[](task_rig& rig) { rig.say("/new"); }, 0, "still running; /stop ends them"},
      {[](task_rig& rig) { rig.feed(reset_session{}); }, 0, nullptr},
  };
  for (const bool restarted : {false, true})
    for (const auto& row : rows) {
      SCOPED_TRACE(&row - rows);
      task_rig rig;
      const auto command = rig.leave_command();
      if (restarted) rig.restart();
      row.act(rig);
      EXPECT_EQ(rig.cancels(command), row.cancels);
      if (row.reply) EXPECT_THAT(rig.last_text(), HasSubstr(row.reply));
    }
}

TEST(background_commands, aborting_one_run_ends_only_its_own) {
  task_rig rig;
  const auto earlier = rig.leave_command();
  rig.say("more");
  const auto own = rig.background();
  rig.feed(abort_runs{run_id{"run2"}});
  EXPECT_EQ(rig.cancels(earlier), 0U);
  EXPECT_EQ(rig.cancels(own), 1U);
}

TEST(background_commands, one_that_ends_after_a_reset_wakes_the_new_conversation_and_is_forgotten) {
  task_rig rig;
  const auto command = rig.leave_command();
  rig.say("/new");
  ASSERT_TRUE(rig.hear_of(command));
  rig.answer("noted");
  rig.say("/stop");
  EXPECT_EQ(rig.last_text(), "Nothing is running.");
}

TEST(background_commands, their_news_neither_revives_a_deleted_session_nor_reaches_its_successor) {
  task_rig rig;
  const auto command = rig.leave_command();
  rig.feed(delete_session{});
  EXPECT_FALSE(rig.hear_of(command));
  EXPECT_FALSE(rig.state.row);
  rig.say("hello again");
  EXPECT_FALSE(rig.hear_of(command));
}

TEST(background_commands, only_the_owners_may_restart_the_gateway_and_only_while_they_run) {
  for (const bool owner : {false, true}) {
    task_rig rig;
    rig.claim.owner = owner;
    const restart_by_command request{{rig.leave_command().value}};
    rig.claim.owner = !owner;
    rig.say("someone else's turn runs meanwhile");
    rig.restart();
    const auto timing = rig.feed(request);
    EXPECT_EQ(timing.has_value(), owner);
    if (owner) EXPECT_EQ(timing, restart_timing::at_once);
    rig.say("/stop");
    EXPECT_EQ(rig.feed(request).error().code, error_code::invalid);
  }
}

/// A subagent with a child and a command of its own.
class busy_subagent : public task_rig {
 public:
  busy_subagent() : task_rig("agent:main:subagent:7") {
    claim = {.source = turn_source::session, .report_to = address_of({7})};
    feed(submit{.run = {"run1"},
                .blocks = {text_block{"task"}},
                .claim = claim,
                .options = {.timeout = 1h},
                .spawned_by = lineage{{"agent:main:main"}, 1}},
         true);
    child = spawn();
    command = background();
  }
  std::vector<turn_ended> reports() { return handed_to<turn_ended>(address_of({7})); }

  task_id child;
  task_id command;
};

TEST(subagents, one_that_ends_badly_takes_its_own_work_with_it) {
  const std::pair<void (*)(busy_subagent&), turn_outcome> rows[] = {
      {[](busy_subagent& rig) { rig.feed(model_failed{rig.state.live.model->id, "down"}); },
       turn_outcome::failed},
      {[](busy_subagent& rig) {
         rig.pass(1h);
         rig.feed(ticked{});
       },
       turn_outcome::timed_out},
      {[](busy_subagent& rig) {
         rig.pass(3h);
         rig.restart();
       },
       turn_outcome::failed_closed},
  };
  for (const auto& [end, outcome] : rows) {
    SCOPED_TRACE(name_of(outcome));
    busy_subagent rig;
    ASSERT_TRUE(rig.hear_of(rig.spawn()));
    end(rig);
    EXPECT_EQ(rig.reports().at(0).outcome, outcome);
    EXPECT_EQ(rig.cancels(rig.child), 1U);
    EXPECT_EQ(rig.cancels(rig.command), 1U);
    ASSERT_TRUE(rig.hear_of(rig.child));
    EXPECT_EQ(activity_of(rig.state, rig.phase), activity{}) << "news set it going again";
  }
}

TEST(subagents, one_that_is_aborted_or_deleted_while_it_waits_for_its_own_work_is_reported) {
  for (const bool deleted : {false, true}) {
    busy_subagent rig;
    rig.answer("waiting");
    EXPECT_TRUE(rig.reports().empty());
    EXPECT_EQ(rig.cancels(rig.child), 0U);
    if (deleted)
      rig.feed(delete_session{});
    else
      rig.feed(abort_runs{});
    EXPECT_EQ(rig.reports().at(0).outcome, turn_outcome::aborted);
    EXPECT_EQ(rig.cancels(rig.command), 1U);
  }
}

TEST(subagents, aborting_a_message_sent_to_one_that_waits_ends_its_work_and_reports_no_success) {
  busy_subagent rig;
  rig.answer("waiting");
  rig.feed(
      submit{
          .run = {"send:1"}, .blocks = {text_block{"and this"}}, .claim = {.source = turn_source::session}},
      true);
  rig.feed(abort_runs{run_id{"send:1"}});
  EXPECT_EQ(rig.cancels(rig.child), 1U);
  ASSERT_EQ(rig.reports().size(), 1U);
  EXPECT_EQ(rig.reports().at(0).outcome, turn_outcome::aborted);
}

TEST(subagents, one_reports_when_its_last_work_was_begun_by_a_message_sent_to_it) {
  busy_subagent rig;
  rig.answer("waiting");
  const auto own_claim = std::exchange(rig.claim, delivery_claim{.source = turn_source::session});
  rig.feed(submit{.run = {"send:1"}, .blocks = {text_block{"test it too"}}, .claim = rig.claim}, true);
  const auto extra = rig.background();
  rig.answer("testing");

  rig.claim = own_claim;
  for (const auto id : {rig.child, rig.command}) {
    ASSERT_TRUE(rig.hear_of(id));
    rig.answer("built");
  }
  EXPECT_TRUE(rig.reports().empty());

  rig.claim.report_to.reset();
  ASSERT_TRUE(rig.hear_of(extra));
  rig.answer("tested");
  ASSERT_EQ(rig.reports().size(), 1U);
  EXPECT_EQ(rig.reports().at(0).outcome, turn_outcome::answered);
  EXPECT_EQ(rig.reports().at(0).text, "waiting\n\ntesting\n\nbuilt\n\nbuilt\n\ntested");
}

} // namespace
} // namespace holdfast
