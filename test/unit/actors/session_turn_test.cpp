#include <gmock/gmock.h>

#include "messages/outbound.hpp"
#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

using testing::HasSubstr;

const chat_route thread{"chat", "room", "topic"};

TEST(admission, one_step_stores_the_message_and_its_claim_and_only_then_calls_the_model) {
  session_rig rig;
  rig.claim.route = thread;
  ASSERT_TRUE(rig.say("hello"));
  EXPECT_EQ(rig.turn().stage, turn_stage::running);
  EXPECT_EQ(rig.turn().claim.route, thread);
  EXPECT_EQ(rig.last_text(), "hello");
  EXPECT_EQ(rig.acted<call_model>().size(), 1U);
}

TEST(admission, a_repeat_starts_nothing_and_other_text_under_its_key_is_a_conflict) {
  session_rig rig;
  rig.say("hello");
  submit again{.run = {"run1"}, .blocks = {text_block{"hello"}}, .claim = rig.claim, .earlier = rig.turn()};
  EXPECT_FALSE(rig.feed(again).value().fresh);
  EXPECT_TRUE(rig.effects.empty());
  again.blocks = {text_block{"goodbye"}};
  EXPECT_EQ(rig.feed(again).error().code, error_code::conflict);
  EXPECT_EQ(rig.history().size(), 1U);
}

TEST(admission, an_unknown_agent_and_a_full_queue_are_refused_but_a_command_gets_through) {
  EXPECT_EQ(session_rig{"agent:nobody:main"}.say("hello").error().code, error_code::not_found);
  session_rig rig;
  rig.config.queue_cap = 1;
  rig.say("running");
  rig.say("waiting");
  EXPECT_EQ(rig.say("too many").error().code, error_code::unavailable);
  EXPECT_FALSE(rig.say("/compact")) << "it would wait like any message";
  ASSERT_TRUE(rig.say("/stop"));
  EXPECT_EQ(rig.turn(1).outcome, turn_outcome::aborted);
  EXPECT_EQ(rig.turn(2).outcome, turn_outcome::aborted);
}

TEST(admission, a_crowded_gateway_refuses_only_what_would_have_to_wait) {
  session_rig rig;
  rig.all_queued_bytes = rig.config.max_queued_bytes;
  ASSERT_TRUE(rig.say("begins at once"));
  EXPECT_EQ(rig.say("would wait").error().code, error_code::unavailable);
  EXPECT_EQ(activity_of(rig.state, rig.phase).queued_bytes, 0);

  rig.handed_off = true;
  ASSERT_TRUE(rig.say(std::string(100'000, 'x')));
  rig.handed_off = false;
  rig.restart();
  EXPECT_GE(activity_of(rig.state, rig.phase).queued_bytes, 100'000);
  ASSERT_TRUE(rig.say("/stop"));
  EXPECT_EQ(activity_of(rig.state, rig.phase).queued_bytes, 0);
}

TEST(admission, a_waiting_message_enters_the_transcript_with_its_overrides_when_its_turn_begins) {
  session_rig rig;
  rig.say("first");
  rig.feed(submit{.run = {"second"},
                  .blocks = {text_block{"second"}, attachment_block{"abc", "cat.png", "image/png", 3}},
                  .options = {.model = "other/model"}});
  EXPECT_EQ(rig.history().size(), 1U);
  rig.answer("one");
  rig.restart();
  rig.grant_slot();
  const auto request = rig.acted<call_model>().at(0);
  EXPECT_EQ(request.options.model, "other/model");
  EXPECT_EQ(std::get<attachment_block>(request.context.back()->blocks.at(1)).digest, "abc");
}

TEST(answering, the_reply_and_its_hand_off_to_the_outbox_are_one_step) {
  session_rig rig;
  rig.claim.route = thread;
  rig.say("hello");
  rig.answer("hi");
  const auto sent = rig.handed_to<outbound>(outbox_for(thread));
  ASSERT_EQ(sent.size(), 1U);
  EXPECT_EQ(sent[0].text, "hi");
  EXPECT_EQ(sent[0].route, thread);
  rig.restart();
  EXPECT_TRUE(rig.effects.empty());
  EXPECT_EQ(activity_of(rig.state, rig.phase), activity{});
}

TEST(answering, the_silence_token_is_neither_streamed_nor_delivered) {
  session_rig rig;
  rig.claim.route = thread;
  rig.say("hello");
  rig.feed(model_text{rig.state.live.model->id, "No_"});
  EXPECT_TRUE(rig.events.empty());
  rig.answer(" no_reply\n");
  EXPECT_EQ(rig.turn().outcome, turn_outcome::silent);
  EXPECT_TRUE(rig.handed_to<outbound>(outbox_for(thread)).empty());

  rig.say("again");
  rig.feed(model_text{rig.state.live.model->id, "No"});
  rig.feed(model_text{rig.state.live.model->id, ", thanks"});
  EXPECT_EQ(rig.published<run_text>().at(0).text, "No, thanks");
}

TEST(answering, an_empty_answer_and_a_providers_error_end_in_a_notice) {
  session_rig rig;
  rig.say("one");
  rig.answer(" ");
  EXPECT_THAT(rig.last_text(), HasSubstr("empty answer"));
  rig.say("two");
  rig.feed(model_failed{rig.state.live.model->id, "The key was refused."});
  EXPECT_EQ(rig.turn(2).outcome, turn_outcome::failed);
  EXPECT_EQ(rig.last_text(), "The key was refused.");
}

TEST(answering, a_turn_past_its_time_limit_is_stopped_with_a_notice) {
  session_rig rig;
  rig.config.agents.begin()->second.turn_timeout = 10s;
  rig.say("hello");
  EXPECT_EQ(activity_of(rig.state, rig.phase).wake_at, rig.steady_now + 10s);
  rig.pass(10s);
  rig.feed(ticked{});
  EXPECT_EQ(rig.turn().outcome, turn_outcome::timed_out);
  EXPECT_EQ(rig.acted<cancel_model>().size(), 1U);
}

TEST(aborting, the_old_turn_stays_dead_and_the_model_is_told) {
  session_rig rig;
  rig.say("hello");
  const auto call = rig.state.live.model->id;
  rig.feed(model_text{call, "Half an ans"});
  rig.feed(abort_runs{});
  rig.feed(model_finished{.call = call, .blocks = {text_block{"late"}}});
  rig.restart();
  EXPECT_EQ(rig.last_text(), "Half an ans");
  EXPECT_EQ(activity_of(rig.state, rig.phase).slot, slot_use::none);
  rig.say("next");
  EXPECT_THAT(text_of(rig.acted<call_model>().at(0).context.at(2)->blocks), HasSubstr("aborted"));
}

TEST(queue_modes, collect_answers_all_waiting_messages_in_one_turn) {
  session_rig rig;
  rig.config.queue = queue_mode::collect;
  for (const auto* text : {"one", "two", "three"}) rig.say(text);
  rig.answer("first");
  rig.grant_slot();
  EXPECT_EQ(rig.acted<call_model>().at(0).context.size(), 4U);
  EXPECT_EQ(rig.turn(3).merged_into, rig.turn(2).id);
}

TEST(queue_modes, a_message_from_someone_else_never_steers_the_owners_turn) {
  session_rig rig;
  rig.config.queue = queue_mode::steer;
  rig.say("one");
  rig.say("the owner's");
  rig.claim.owner = false;
  rig.say("a guest's");
  rig.call("missing");
  EXPECT_EQ(rig.turn(2).outcome, turn_outcome::merged);
  EXPECT_EQ(rig.turn(3).stage, turn_stage::queued);
}

TEST(commands, one_runs_with_its_admission_and_never_reaches_the_model) {
  session_rig rig;
  rig.say("hello");
  rig.answer("hi");
  rig.say("/LAST");
  EXPECT_EQ(rig.published<run_ended>().at(0).text, "hi");
  rig.restart();
  EXPECT_TRUE(rig.effects.empty());
  rig.say("/etc/passwd is a file");
  EXPECT_EQ(rig.acted<call_model>().at(0).context.size(), 3U);
}

TEST(commands, new_keeps_the_old_transcript_and_takes_a_first_message) {
  session_rig rig;
  rig.say("hello");
  const auto old = rig.state.row->transcript;
  rig.say("/new what now?");
  EXPECT_EQ(rig.turn(1).outcome, turn_outcome::aborted);
  EXPECT_EQ(entries_before(rig.db.reader(), old, 100, 100).size(), 1U);
  ASSERT_EQ(rig.history().size(), 1U);
  EXPECT_EQ(rig.last_text(), "what now?");
}

TEST(commands, the_owners_are_refused_to_others_and_a_schedules_text_is_never_one) {
  session_rig rig;
  rig.claim.owner = false;
  for (const auto* command : {"/restart", "/model a/b", "/approve 1"}) {
    rig.say(command);
    EXPECT_THAT(rig.last_text(), HasSubstr("Only the owner"));
    EXPECT_TRUE(rig.effects.empty());
  }
  rig.claim = {.source = turn_source::schedule, .owner = true};
  rig.say("/restart");
  EXPECT_EQ(rig.acted<call_model>().size(), 1U);
}

TEST(deleting, erases_every_transcript_of_the_session) {
  session_rig rig;
  rig.say("old");
  rig.feed(reset_session{});
  rig.say("new");
  rig.restart();
  EXPECT_TRUE(rig.feed(delete_session{}).value());
  EXPECT_TRUE(rig.db.reader().select<entry>("").empty());
  EXPECT_TRUE(unfinished_sessions(rig.db.reader()).empty());
  EXPECT_FALSE(rig.feed(delete_session{}).value());
}

} // namespace
} // namespace holdfast
