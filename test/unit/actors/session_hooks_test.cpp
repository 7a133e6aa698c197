#include <gmock/gmock.h>

#include "messages/outbound.hpp"
#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

const chat_route route{"chat", "7"};

TEST(reply_hook, admission_stores_the_phase_before_the_hook_is_called) {
  for (const bool installed : {true, false}) {
    session_rig rig;
    rig.config.reply_hook = installed;
    ASSERT_TRUE(rig.say("hello"));
    EXPECT_EQ(rig.turn().hook, installed ? std::optional{hook_phase::calling} : std::nullopt);
    EXPECT_EQ(rig.acted<call_reply_hook>().size(), installed ? 1 : 0);
    EXPECT_EQ(rig.acted<call_model>().size(), installed ? 0 : 1);
  }
}

TEST(reply_hook, every_checkpoint_is_settled_the_same_way_at_every_boot) {
  using enum turn_outcome;
  using enum hook_phase;
  const std::optional<turn_outcome> resumes;
  const hook_finished passes{};
  const hook_finished answers{.handled = true, .reply = "from the hook"};
  const hook_finished hushes{.handled = true};
  const hook_finished breaks{.fault = "the plugin x threw"};
  const struct {
    const char* crash;
    bool hook_before;
    std::optional<hook_finished> verdict;
    turn_source source;
    bool hook_after;
    std::optional<hook_phase> checkpoint;
    std::optional<turn_outcome> outcome;
    std::size_t deliveries;
  } rows[] = {
      {"in the call", true, {}, turn_source::channel, true, calling, failed_closed, 1},
      {"in the call; hook removed", true, {}, turn_source::channel, false, calling, failed_closed, 1},
      {"after it passed", true, passes, turn_source::channel, true, passed, failed_closed, 1},
      {"after it passed; hook removed", true, passes, turn_source::channel, false, passed, resumes, 0},
      {"after its text", true, answers, turn_source::channel, true, handled_with_text, answered, 1},
      {"after its text; hook removed", true, answers, turn_source::channel, false, handled_with_text,
       answered, 1},
      {"after its silence", true, hushes, turn_source::channel, true, handled_silently, silent, 0},
      {"after its silence; hook removed", true, hushes, turn_source::channel, false, handled_silently, silent,
       0},
      {"after it broke", true, breaks, turn_source::channel, true, calling, failed_closed, 1},
      {"no source; hook added", false, {}, turn_source::unknown, true, {}, failed_closed, 1},
      {"no source; no hook", false, {}, turn_source::unknown, false, {}, resumes, 0},
      {"a known source; hook added", false, {}, turn_source::channel, true, {}, resumes, 0},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.crash);
    session_rig rig;
    rig.claim = {.source = row.source, .route = route};
    rig.config.reply_hook = row.hook_before;
    ASSERT_TRUE(rig.say("hello"));
    if (auto verdict = row.verdict) {
      verdict->turn = rig.turn().id;
      rig.feed(*verdict);
    }
    rig.config.reply_hook = row.hook_after;
    for (int boot = 0; boot < 2; ++boot) {
      rig.restart();
      EXPECT_TRUE(rig.effects.empty());
      rig.grant_slot();
      EXPECT_TRUE(rig.acted<call_reply_hook>().empty());
      EXPECT_EQ(rig.acted<call_model>().size(), row.outcome ? 0 : 1);
      EXPECT_EQ(rig.turn().hook, row.checkpoint);
      EXPECT_EQ(rig.turn().outcome, row.outcome);
      EXPECT_EQ(rig.handed_to<outbound>(outbox_for(route)).size(), row.deliveries);
    }
    if (row.outcome == failed_closed) EXPECT_THAT(rig.last_text(), EndsWith(std::string{resend_request}));
    if (row.outcome == answered) EXPECT_EQ(rig.last_text(), "from the hook");
    if (row.outcome == silent) EXPECT_EQ(rig.last_text(), "hello");
  }
}

TEST(reply_hook, one_that_gives_no_verdict_keeps_the_turn_from_the_model_and_lets_the_next_begin) {
  session_rig rig;
  rig.config.reply_hook = true;
  ASSERT_TRUE(rig.say("one"));
  ASSERT_TRUE(rig.say("two"));
  rig.feed(hook_finished{.turn = rig.turn().id, .fault = "the plugin x threw"});
  EXPECT_TRUE(rig.acted<call_model>().empty());
  EXPECT_THAT(rig.last_text(), HasSubstr("the plugin x threw"));
  rig.grant_slot();
  EXPECT_EQ(rig.acted<call_reply_hook>().at(0).body, "two");
}

TEST(reply_hook, a_verdict_for_an_aborted_turn_changes_nothing) {
  session_rig rig;
  rig.config.reply_hook = true;
  ASSERT_TRUE(rig.say("one"));
  ASSERT_TRUE(rig.feed(abort_runs{}));
  ASSERT_TRUE(rig.say("two"));
  rig.feed(hook_finished{rig.turn(1).id, true, "late"});
  EXPECT_EQ(rig.turn(1).outcome, turn_outcome::aborted);
  EXPECT_EQ(rig.turn(2).hook, hook_phase::calling);
}

struct owned_session : testing::Test {
  owned_session() {
    rig.config.session_owners["agent:main:ticket-"] = "tickets";
    EXPECT_TRUE(rig.say("hello"));
  }
  session_rig rig{"agent:main:ticket-1"};
};

TEST_F(owned_session, waits_for_its_owner_and_then_spends_one_attempt) {
  rig.restart();
  EXPECT_EQ(rig.acted<ask_session_owner>().at(0).turn.claim.plugin, "tickets");
  rig.grant_slot();
  EXPECT_TRUE(rig.effects.empty());
  rig.feed(owner_decided{rig.turn().id, owner_choice::resume});
  rig.grant_slot();
  EXPECT_EQ(rig.acted<call_model>().size(), 1);
  EXPECT_EQ(rig.turn().attempts, 1);
}

TEST_F(owned_session, can_be_ended_in_silence) {
  rig.restart();
  rig.feed(owner_decided{rig.turn().id, owner_choice::silence});
  EXPECT_EQ(rig.turn().outcome, turn_outcome::silent);
}

TEST_F(owned_session, can_be_failed_closed) {
  rig.restart();
  rig.feed(owner_decided{rig.turn().id, owner_choice::fail_closed});
  EXPECT_EQ(rig.turn().outcome, turn_outcome::failed_closed);
}

TEST_F(owned_session, an_owner_that_crashes_the_gateway_is_asked_three_times) {
  std::size_t asked = 0;
  for (int boot = 0; boot < 6; ++boot) {
    rig.restart();
    asked += rig.acted<ask_session_owner>().size();
  }
  EXPECT_EQ(asked, max_resume_attempts);
  EXPECT_EQ(rig.turn().outcome, turn_outcome::failed_closed);
}

TEST_F(owned_session, a_clean_stop_before_the_owner_answers_costs_no_attempt) {
  rig.restart();
  rig.phase = gateway_phase::halting;
  rig.feed(ticked{});
  rig.feed(ticked{});
  EXPECT_EQ(rig.turn().attempts, 0);
}

} // namespace
} // namespace holdfast
