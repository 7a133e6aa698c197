#include <gmock/gmock.h>

#include "actors/tools/inner_tools.hpp"
#include "messages/inbox.hpp"
#include "messages/outbound.hpp"
#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

TEST(resuming, keeps_the_run_id_and_tells_the_model_in_a_system_entry) {
  session_rig rig;
  rig.say("hello");
  rig.restart();
  EXPECT_EQ(rig.turn().stage, turn_stage::interrupted);
  EXPECT_TRUE(rig.effects.empty());
  rig.grant_slot();
  const auto request = rig.acted<call_model>().at(0);
  EXPECT_EQ(request.run, run_id{"run1"});
  EXPECT_EQ(request.context.back()->role, speaker::system);
  EXPECT_THAT(text_of(request.context.back()->blocks), HasSubstr("cut off by a gateway restart"));
}

TEST(resuming, charges_three_attempts_under_one_dispatch_and_then_gives_one_notice) {
  session_rig rig;
  rig.say("hello");
  std::set<call_id> dispatches;
  for (int attempt = 1; attempt <= 3; ++attempt) {
    rig.restart();
    EXPECT_EQ(activity_of(rig.state, rig.phase).attempt, attempt);
    rig.grant_slot();
    EXPECT_EQ(rig.turn().attempts, attempt);
    dispatches.insert(rig.turn().dispatch.value());
  }
  EXPECT_EQ(dispatches.size(), 1U);
  for (int boot = 0; boot < 3; ++boot) rig.restart();
  EXPECT_EQ(rig.turn().outcome, turn_outcome::failed_closed);
  EXPECT_THAT(rig.last_text(), EndsWith("Please resend your request."));
  EXPECT_EQ(std::ranges::count(rig.history(), provenance::notice, &entry::source), 1);
  rig.say("again");
  EXPECT_EQ(rig.acted<call_model>().size(), 1U);
}

TEST(resuming, a_shutdown_marks_the_turn_refunds_its_attempt_and_cancels_the_model) {
  session_rig rig;
  rig.say("hello");
  rig.restart();
  rig.grant_slot();
  rig.phase = gateway_phase::halting;
  rig.feed(ticked{});
  EXPECT_EQ(rig.turn().stage, turn_stage::interrupted);
  EXPECT_EQ(rig.turn().attempts, 0);
  EXPECT_EQ(rig.acted<cancel_model>().size(), 1U);
  EXPECT_FALSE(activity_of(rig.state, rig.phase).holds_drain);
}

TEST(resuming, a_drain_is_not_held_up_by_a_provider_that_sends_nothing) {
  for (const bool heard : {false, true}) {
    session_rig rig;
    rig.say("hello");
    if (heard) rig.feed(model_text{rig.state.live.model->id});
    rig.phase = gateway_phase::draining;
    EXPECT_EQ(activity_of(rig.state, rig.phase).wake_at == rig.steady_now + 20s, !heard);
    rig.pass(20s);
    rig.feed(ticked{});
    EXPECT_EQ(activity_of(rig.state, rig.phase).holds_drain, heard);
    EXPECT_EQ(rig.turn().stage, heard ? turn_stage::running : turn_stage::interrupted);
  }
}

TEST(resuming, a_new_message_waits_behind_it_and_does_not_cut_its_backoff_short) {
  session_rig rig;
  rig.say("hello");
  rig.restart();
  rig.say("more");
  EXPECT_TRUE(rig.effects.empty());
  EXPECT_EQ(rig.turn(2).stage, turn_stage::queued);
}

TEST(resuming, restores_the_turns_attachments_and_overrides) {
  session_rig rig;
  rig.feed(submit{.run = {"run1"},
                  .blocks = {text_block{"look"}, attachment_block{"abc", "cat.png", "image/png", 3}},
                  .options = {.model = "other/model", .thinking = "high"}},
           true);
  rig.restart();
  rig.grant_slot();
  const auto request = rig.acted<call_model>().at(0);
  EXPECT_EQ(request.options.model, "other/model");
  EXPECT_EQ(request.options.thinking, "high");
  EXPECT_EQ(std::get<attachment_block>(request.context.front()->blocks.at(1)).digest, "abc");
}

TEST(resuming, a_later_message_from_elsewhere_does_not_redirect_the_answer) {
  session_rig rig;
  for (const auto* thread : {"first", "second"}) {
    rig.claim.route = {"chat", "room", thread};
    rig.say("hello");
  }
  rig.restart();
  for (const auto* thread : {"first", "second"}) {
    rig.grant_slot();
    rig.answer(thread);
  }
  const auto sent = rig.handed_to<outbound>(outbox_for(*rig.claim.route));
  ASSERT_EQ(sent.size(), 2U);
  EXPECT_EQ(sent[0].text, "first");
  for (const auto& reply : sent) EXPECT_EQ(reply.route.thread, reply.text);
}

TEST(resuming, a_channels_cursor_moves_in_the_step_that_admits_its_message_and_not_without_it) {
  session_rig rig;
  rig.config.queue_cap = 1;
  for (const int position : {1, 2, 3}) {
    const auto admitted = rig.feed(submit{.run = {fmt::format("run{}", position)},
                                          .blocks = {text_block{"hello"}},
                                          .alongside = {put(bookmark_row{"chat:bot", "room", position})}},
                                   true);
    EXPECT_EQ(admitted.has_value(), position < 3);
    EXPECT_EQ(rig.db.reader().select_one<bookmark_row>("").value().position, std::min(position, 2));
  }
}

TEST(resuming, a_restarts_outcome_and_its_continuation_go_to_the_thread_that_asked) {
  const chat_route thread{"chat", "room", "topic"};
  session_rig rig;
  rig.offer({{.name = "gateway", .effect = effect_class::keyed}});
  rig.claim.route = thread;
  rig.say("restart, please");
  rig.call("gateway");
  rig.feed(tool_finished{.call = rig.acted<tool_request>().at(0).call.id, .restart_note = ""});
  for (int boot = 0; boot < 2; ++boot) {
    rig.restart();
    rig.grant_slot();
  }
  rig.answer("carrying on");
  std::vector<std::string> texts;
  for (const auto& sent : rig.handed_to<outbound>(outbox_for(thread))) {
    EXPECT_EQ(sent.route, thread);
    texts.push_back(sent.text);
  }
  EXPECT_THAT(texts, testing::ElementsAre("The gateway has restarted.", "carrying on"));
}

TEST(resuming, a_started_call_is_settled_by_its_class) {
  using enum effect_class;
  const std::pair<effect_class, std::optional<tool_operation>> rows[] = {{replay_safe, tool_operation::run},
                                                                         {keyed, tool_operation::run},
                                                                         {checkable, tool_operation::settle},
                                                                         {opaque, {}}};
  for (const auto& [effect, operation] : rows) {
    SCOPED_TRACE(name_of(effect));
    session_rig rig;
    rig.offer({{.name = "tool", .effect = effect}});
    rig.say("hello");
    rig.call("tool");
    const auto call = rig.acted<tool_request>().at(0).call.id;
    rig.restart();
    rig.grant_slot();
    if (operation) {
      EXPECT_EQ(rig.acted<tool_request>().at(0).operation, operation);
      EXPECT_EQ(rig.acted<tool_request>().at(0).call.id, call);
    } else {
      EXPECT_TRUE(rig.effects.empty());
      EXPECT_THAT(rig.last_text(),
                  testing::AllOf(HasSubstr("check before repeating them: tool"), EndsWith(resend_request)));
    }
  }
}

TEST(resuming, an_opaque_call_that_provably_never_began_is_run) {
  session_rig rig;
  rig.offer({{.name = "tool", .prepares = true}});
  rig.say("hello");
  rig.call("tool");
  rig.restart();
  rig.grant_slot();
  rig.feed(tool_prepared{rig.acted<tool_request>().at(0).call.id});
  EXPECT_EQ(rig.acted<tool_request>().at(0).operation, tool_operation::run);
}

TEST(resuming, an_approval_is_still_pending_unless_it_has_expired) {
  for (const duration downtime : {29min, 31min, -24 * 60min}) {
    session_rig rig;
    rig.offer({{.name = "exec", .effect = effect_class::checkable}});
    rig.config.agents.begin()->second.exec.ask = exec_ask::always;
    rig.say("hello");
    rig.call("exec", R"({"command":"date"})");
    const auto approval = rig.published<approval_requested>().at(0).call.id;
    rig.now += downtime;
    rig.restart();
    if (downtime > 30min) {
      EXPECT_EQ(rig.turn().outcome, turn_outcome::failed_closed);
      EXPECT_FALSE(rig.feed(resolve_approval{approval}));
      continue;
    }
    EXPECT_LE(activity_of(rig.state, rig.phase).wake_at.value(), rig.steady_now + 30min);
    EXPECT_TRUE(rig.feed(resolve_approval{approval}));
    EXPECT_FALSE(rig.feed(resolve_approval{approval}));
    rig.grant_slot();
    EXPECT_EQ(rig.acted<tool_request>().size(), 1U);
  }
}

TEST(resuming, a_subagent_is_resumed_within_two_hours_and_later_boots_do_not_refresh_its_age) {
  session_rig rig{"agent:main:subagent:1"};
  rig.say("task");
  rig.pass(119min);
  rig.restart();
  EXPECT_EQ(rig.turn().stage, turn_stage::interrupted);
  rig.pass(2min);
  rig.restart();
  EXPECT_THAT(rig.last_text(), HasSubstr("two hours"));
}

TEST(resuming, a_one_shot_job_is_resumed_and_a_repeating_one_is_closed) {
  for (const auto kind : {turn_kind::one_shot, turn_kind::message}) {
    session_rig rig{"agent:main:cron:1"};
    rig.feed(submit{.run = {"run1"}, .blocks = {text_block{"tea"}}, .kind = kind}, true);
    rig.restart();
    EXPECT_EQ(rig.turn().stage, kind == turn_kind::one_shot ? turn_stage::interrupted : turn_stage::ended);
  }
}

struct message_tool_turn : testing::Test {
  const chat_route thread{"chat", "room", "topic"};
  session_rig rig;

  message_tool_turn() {
    rig.offer(inner_tools());
    rig.config.channels = {"chat"};
    rig.claim = {.source = turn_source::channel,
                 .mode = reply_mode::message_tool,
                 .route = thread,
                 .source_message = "m1"};
    rig.say("hello");
  }
  call_id send(const std::string& more = "") {
    rig.call("message", R"({"action":"send","message":"the reply")" + more + "}");
    return rig.handed_to<outbound>(outbox_for(thread)).back().call.value();
  }
};

TEST_F(message_tool_turn, with_a_receipt_it_is_completed_without_the_model) {
  rig.feed(send_settled{send(), send_outcome::delivered});
  const auto mirror = rig.history().at(2);
  rig.restart();
  EXPECT_TRUE(rig.effects.empty());
  EXPECT_EQ(rig.turn().outcome, turn_outcome::answered);
  EXPECT_EQ(mirror.receipt->source_message, "m1");
}

TEST_F(message_tool_turn, an_open_intent_waits_for_the_outbox_and_fails_closed_if_it_cannot_tell) {
  const auto call = send();
  rig.restart();
  EXPECT_EQ(activity_of(rig.state, rig.phase).slot, slot_use::none);
  rig.feed(send_settled{call, send_outcome::unknown});
  EXPECT_THAT(rig.last_text(), EndsWith(resend_request));
}

TEST_F(message_tool_turn, waiting_for_the_outbox_holds_no_drain) {
  const auto call = send();
  EXPECT_FALSE(activity_of(rig.state, gateway_phase::draining).holds_drain);
  rig.feed(send_settled{call, send_outcome::failed});
  EXPECT_TRUE(activity_of(rig.state, gateway_phase::draining).holds_drain);
}

TEST_F(message_tool_turn, neither_a_progress_send_nor_an_earlier_turns_receipt_completes_it) {
  rig.feed(send_settled{send(), send_outcome::delivered});
  rig.answer("NO_REPLY");
  rig.say("second");
  rig.feed(send_settled{send(R"(,"final":false)"), send_outcome::delivered});
  rig.restart();
  EXPECT_EQ(rig.turn(2).stage, turn_stage::interrupted);
}

TEST_F(message_tool_turn, a_reply_that_was_not_delivered_goes_into_the_restart_note) {
  rig.feed(send_settled{send(), send_outcome::failed, "refused"});
  rig.restart();
  rig.grant_slot();
  EXPECT_THAT(rig.last_text(), EndsWith("the reply"));
}

TEST_F(message_tool_turn, a_resumed_turn_keeps_its_restriction_to_its_own_thread) {
  rig.restart();
  rig.grant_slot();
  rig.call("message", R"({"action":"send","message":"psst","threadId":"another"})");
  EXPECT_TRUE(rig.handed_to<outbound>(outbox_for(thread)).empty());
  EXPECT_TRUE(std::get<tool_result_block>(rig.history().back().blocks.at(0)).is_error);
}

TEST_F(message_tool_turn, it_fails_closed_if_its_channel_is_gone) {
  rig.config.channels.clear();
  rig.restart();
  EXPECT_EQ(rig.turn().outcome, turn_outcome::failed_closed);
}

TEST(resuming, only_a_channels_claim_brings_the_message_tool_back) {
  session_rig rig;
  rig.offer(inner_tools());
  const auto offers_it = [&] {
    return std::ranges::count(*rig.acted<call_model>().at(0).tools, message_tool, &tool_spec::name);
  };
  rig.say("hello");
  EXPECT_TRUE(offers_it());
  rig.restart();
  rig.grant_slot();
  EXPECT_FALSE(offers_it());
}

} // namespace
} // namespace holdfast
