// What each kind of actor does with the work that a restored copy brings.
#include <gmock/gmock.h>

#include "actors/outbox/rules.hpp"
#include "actors/scheduler/rules.hpp"
#include "actors/supervisor/boot.hpp"
#include "actors/task/rules.hpp"
#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr wall_time copied_at = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1};
constexpr wall_time restored_at = copied_at + 24h;
constexpr std::int64_t old_serial = (std::int64_t{1} << serial_bits_per_boot) + 1000;
const chat_route room{"chat", "room"};

struct after_a_restore : testing::Test {
  restore_row restore = restore_of({copied_at, {1}}, restored_at);
  serial_source serials{restore.boot};
  session_rig rig;
  wall_time now = restored_at;

  /// Returns the effects. With `stale`, the event is a hand-off that was in the copy.
  template <class Step, class State, class Event>
  auto feed(State& state, const Event& event, bool stale = false) {
    Step next{state,
              {.now = now,
               .config = rig.config,
               .serials = serials,
               .lease = {serials.next()},
               .permit = true,
               .handed_off = stale,
               .restore = restore,
               .handoff = {old_serial}}};
    static_cast<void>(decide(next, event));
    EXPECT_FALSE(rig.db.commit({&next.changes, 1}).front());
    return next.effects;
  }

  auto load_the_session() {
    rig.state = restore_session(rig.state.key, load_session(rig.db.reader(), rig.state.key));
    return feed<session_step>(rig.state, restored{});
  }

  scheduler_state with_job(schedule_kind kind) {
    const job_row row{.id = {"tea"},
                      .updated_at = copied_at,
                      .definition = {.when = {.kind = kind, .instant = copied_at + 1h, .interval = 1h},
                                     .agent = {"main"},
                                     .text = "Tea?"},
                      .next_due = copied_at + 1h};
    return {.jobs = {{row.id, {row}}}};
  }

  std::vector<submit> sent_to_main() {
    return rig.handed_to<submit>({actor_kind::session, "agent:main:main"});
  }
};

TEST_F(after_a_restore, boots_are_numbered_past_any_that_the_lost_store_can_have_had) {
  EXPECT_GT(restore.boot.value, 1'000'000);
  EXPECT_EQ(restore_of({copied_at, {1}}, restored_at + 1h).boot.value, restore.boot.value + 240);
  EXPECT_EQ(restore_of({copied_at, restore.boot}, restored_at).boot.value, restore.boot.value + 1);
  EXPECT_EQ(restore_of({copied_at, {1}}, wall_time{}).restored_at, copied_at);
  EXPECT_GT(serial_source{restore_of({copied_at, {1}}, copied_at + 1000 * 365 * 24h).boot}.next(), 0);
}

TEST_F(after_a_restore, running_and_queued_turns_each_get_one_notice) {
  rig.claim.route = room;
  rig.say("first");
  rig.say("second");
  for (int boot = 0; boot < 2; ++boot) EXPECT_THAT(load_the_session(), IsEmpty());
  for (const int number : {1, 2}) EXPECT_EQ(rig.turn(number).outcome, turn_outcome::failed_closed);
  const auto notices = rig.handed_to<outbound>(outbox_for(room));
  ASSERT_THAT(notices, SizeIs(2));
  EXPECT_THAT(notices[0].text, testing::AllOf(HasSubstr("backup"), EndsWith(std::string{resend_request})));
}

TEST_F(after_a_restore, a_call_that_awaited_approval_is_withdrawn_and_may_have_run) {
  rig.offer({{.name = "exec", .effect = effect_class::checkable, .leaves_traces = true}});
  rig.config.agents[rig.config.default_agent].exec.ask = exec_ask::always;
  rig.say("run it");
  rig.call("exec", R"({"command": "deploy"})");
  ASSERT_TRUE(rig.state.has_call(call_stage::awaiting_approval));
  const auto effects = load_the_session();
  ASSERT_THAT(effects, SizeIs(1));
  EXPECT_EQ(std::get<tool_request>(effects[0]).operation, tool_operation::release);
  EXPECT_THAT(std::get<tool_result_block>(rig.history().at(2).blocks[0]).text,
              HasSubstr("may have taken effect"));
}

TEST_F(after_a_restore, neither_an_old_hand_off_nor_an_old_tasks_news_wakes_the_model) {
  rig.feed(patch_session{});
  const std::vector<block> text{text_block{"go on"}};
  EXPECT_THAT(feed<session_step>(rig.state, submit{.run = {"run1"}, .blocks = text}, true), IsEmpty());
  EXPECT_THAT(feed<session_step>(rig.state, submit{.run = {"run2"},
                                                   .blocks = text,
                                                   .kind = turn_kind::announcement,
                                                   .ended_task = task_id{old_serial}}),
              IsEmpty());
  for (const int number : {1, 2}) EXPECT_EQ(rig.turn(number).outcome, turn_outcome::failed_closed);

  EXPECT_THAT(feed<session_step>(rig.state, submit{.run = {"run3"}, .blocks = text}), SizeIs(1));
  const auto seen = rig.state.context.size();
  feed<session_step>(rig.state, submit{.run = {"run4"}, .blocks = text}, true);
  EXPECT_EQ(rig.state.context.size(), seen);
  load_the_session();
  EXPECT_TRUE(rig.state.is_interrupted());
}

TEST_F(after_a_restore, a_command_is_lost_at_once_and_a_subagent_is_not_started) {
  const task_row task{.id = {old_serial}, .session = {"agent:main:main"}};
  task_state command{task};
  EXPECT_THAT(feed<task_step>(command, restored{}),
              ElementsAre(testing::Field(&tool_request::operation, tool_operation::release)));
  EXPECT_EQ(command.row->status, task_status::lost);

  start_task order{task};
  order.task.runtime = task_runtime::subagent;
  order.task.child = session_key{"agent:main:subagent:1"};
  task_state subagent;
  feed<task_step>(subagent, order, true);
  EXPECT_EQ(subagent.row->status, task_status::lost);
  EXPECT_THAT(rig.handed_to<submit>({actor_kind::session, order.task.child->value}), IsEmpty());
}

TEST_F(after_a_restore, deliveries_are_held_back_under_one_notice_until_they_are_retried) {
  const outbound reply{.route = room, .text = "hello", .session = {"agent:main:main"}};
  const delivery_id id{old_serial};
  auto state = outbox_from("chat:room", {{{.id = id, .position = id.value, .message = reply},
                                          {{.delivery = id, .part = 1, .stage = chunk_stage::sending}}}});
  const auto asked = std::get<request_clearance>(feed<outbox_step>(state, restored{}).at(0));
  EXPECT_THAT(asked.text.value(), HasSubstr("restored from a backup"));
  EXPECT_THAT(feed<outbox_step>(state, reply, true), IsEmpty());
  EXPECT_THAT(state.queue, SizeIs(1));
  EXPECT_THAT(state.ended, SizeIs(2));

  const auto sends = feed<outbox_step>(state, delivery_report{send_cleared{asked.ticket, {"notice"}}});
  EXPECT_THAT(std::get<attempt_chunk>(sends.at(0)).chunk.key, SizeIs(testing::Le(25)));
  feed<outbox_step>(state, retry_delivery{id});
  state.queue.pop_front();
  feed<outbox_step>(state, restored{});
  EXPECT_EQ(state.queue.at(0).row.id, id);
}

TEST_F(after_a_restore, a_recurring_job_passes_over_the_gap_and_then_runs_again) {
  auto state = with_job(schedule_kind::every);
  feed<scheduler_step>(state, restored{});
  const auto& job = state.jobs.begin()->second.row;
  EXPECT_FALSE(job.open_run);
  EXPECT_EQ(job.next_due, restored_at + 1h);
  EXPECT_THAT(rig.db.reader().select_one<job_run_row>("").value().detail, HasSubstr("backup"));
  now += 90min;
  feed<scheduler_step>(state, restored{});
  EXPECT_EQ(job.open_run.value().due, restored_at + 1h);
}

TEST_F(after_a_restore, a_one_shot_job_that_fell_due_is_switched_off_with_a_note) {
  auto state = with_job(schedule_kind::at);
  for (int boot = 0; boot < 2; ++boot) feed<scheduler_step>(state, restored{});
  EXPECT_FALSE(state.jobs.begin()->second.row.definition.enabled);
  EXPECT_THAT(sent_to_main(), ElementsAre(testing::Field(&submit::kind, turn_kind::note)));
}

} // namespace
} // namespace holdfast
