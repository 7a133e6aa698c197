#include <gmock/gmock.h>

#include "actors/outbox/rules.hpp"
#include "messages/session.hpp"
#include "persistence/pruning.hpp"
#include "persistence/queries/channels.hpp"
#include "persistence/queries/runtime.hpp"
#include "persistence/store.hpp"
#include "test/support/ignorable.hpp"

namespace holdfast {
namespace {

using enum send_result;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;

/// The rules over a real store, and a channel that splits at "|".
struct outbox_rules : testing::Test {
  outbox_rules() { config.channels = {"chat"}; }

  template <class Event>
  ignorable<result<done>> feed(const Event& event) {
    outbox_step next{state, {now, steady_now, config, *serials, {}, phase}};
    result<done> answer;
    if constexpr (std::is_void_v<decltype(decide(next, event))>)
      decide(next, event);
    else
      answer = decide(next, event);
    EXPECT_FALSE(db.commit({&next.changes, 1}).front());
    for (auto& effect : next.effects)
      std::visit(overloaded{[&](request_clearance& request) { asked = request; },
                            [&](attempt_chunk& attempt) { attempts.push_back(attempt); }},
                 effect);
    return answer;
  }

  void queue(std::string text, outbound_kind kind = outbound_kind::reply, std::optional<call_id> call = {}) {
    feed(outbound{{"chat", "room"}, std::move(text), kind, "m1", session, {7}, call});
  }

  /// Clears the outbox until it makes an attempt, and lets any pause pass. False if it makes none.
  bool clear() {
    for (const auto before = attempts.size(); attempts.size() == before;) {
      if (state.resume_at) pass(std::chrono::ceil<duration>(*state.resume_at - steady_now));
      if (!asked) return false;
      const auto request = *std::exchange(asked, {});
      send_cleared cleared{request.ticket, {}, settled_by, 90s};
      std::istringstream text{request.text.value_or("")};
      for (std::string body; std::getline(text, body, '|');) cleared.bodies.push_back(body);
      feed(delivery_report{cleared});
    }
    return true;
  }

  void answer(send_verdict verdict) {
    feed(delivery_report{chunk_answered{attempts.back().ticket, std::move(verdict)}});
  }
  void attempt(send_result outcome, std::string detail = {}) {
    ASSERT_TRUE(clear());
    answer({outcome, std::move(detail)});
  }
  void send_all() {
    while (clear()) answer({sent});
  }

  void pass(duration span) {
    now += span;
    steady_now += span;
    feed(ticked{});
  }

  void restart() {
    serials = std::make_unique<serial_source>(boot_id{++boots});
    phase = gateway_phase::serving;
    asked.reset();
    state = outbox_from(state.name, stored());
    feed(restored{});
  }

  std::vector<outbox_item> stored() { return deliveries_of(db.reader(), state.name); }
  std::vector<std::string> bodies() const {
    std::vector<std::string> all;
    all.reserve(attempts.size());
    for (const auto& made : attempts)
      all.push_back((made.action == chunk_action::find ? "find " : "") + made.chunk.body);
    return all;
  }
  std::vector<send_outcome> told() {
    std::vector<send_outcome> outcomes;
    for (const auto& row : handoffs_for(db.reader(), {actor_kind::session, session.value}, 10))
      outcomes.push_back(from_json<send_settled>(row.payload).value().outcome);
    return outcomes;
  }

  const session_key session{"agent:main:main"};
  store db{":memory:"};
  outbox_state state{.name = "chat:room"};
  policy config;
  settling settled_by = settling::none;
  gateway_phase phase = gateway_phase::serving;
  std::int64_t boots = 1;
  std::unique_ptr<serial_source> serials = std::make_unique<serial_source>(boot_id{1});
  wall_time now{500'000h};
  steady_time steady_now{1h};
  std::optional<request_clearance> asked;
  std::vector<attempt_chunk> attempts;
};

const auto is_notice = EndsWith("Please resend your request.");

TEST_F(outbox_rules, sends_in_order_through_a_retry_and_then_keeps_nothing) {
  queue("a|b");
  queue("c");
  attempt(not_sent);
  send_all();
  EXPECT_THAT(bodies(), ElementsAre("a", "a", "b", "c"));
  EXPECT_EQ(attempts[1].chunk.reply_to, "m1");
  EXPECT_FALSE(attempts[2].chunk.reply_to);
  EXPECT_THAT(stored(), IsEmpty());
  EXPECT_EQ(db.reader().query<int>("SELECT count(*) FROM chunks").front(), 0);
  EXPECT_EQ(activity_of(state), activity{});
}

TEST_F(outbox_rules, a_crash_at_the_third_of_five_chunks_leaves_only_that_in_doubt) {
  queue("1|2|3|4|5");
  queue("next");
  attempt(sent);
  attempt(sent);
  clear();
  restart();
  restart();
  EXPECT_FALSE(asked) << "the third chunk gets a moment to land";
  send_all();
  EXPECT_THAT(bodies(),
              ElementsAre("1", "2", "3", "4", "5", AllOf(HasSubstr("part 3 of 5"), is_notice), "next"));
  const auto item = stored().at(0);
  EXPECT_EQ(item.row.stage, delivery_stage::unknown);
  EXPECT_EQ(std::ranges::count(item.chunks, chunk_stage::unknown, &chunk_row::stage), 1);

  ASSERT_TRUE(feed(retry_delivery{item.row.id}));
  attempts.clear();
  send_all();
  EXPECT_THAT(bodies(), ElementsAre("3"));
  EXPECT_THAT(stored(), IsEmpty());
}

TEST_F(outbox_rules, a_notice_in_doubt_is_tried_once_more_and_gets_no_notice_of_its_own) {
  queue("sorry", outbound_kind::notice);
  for (int boot = 0; boot < 4; ++boot) {
    clear();
    restart();
  }
  EXPECT_THAT(bodies(), ElementsAre("sorry", "sorry"));
  EXPECT_EQ(stored().at(0).row.stage, delivery_stage::unknown);
}

TEST_F(outbox_rules, a_notice_saves_its_last_try_for_after_a_short_outage) {
  queue("sorry", outbound_kind::notice);
  const auto began = now;
  attempt(unconfirmed);
  attempt(sent);
  EXPECT_THAT(bodies(), ElementsAre("sorry", "sorry"));
  EXPECT_GE(now - began, 30s);
}

TEST_F(outbox_rules, a_keyed_send_is_repeated_under_its_key_only_inside_the_window) {
  settled_by = settling::same_key;
  queue("a");
  clear();
  restart();
  attempt(not_sent);
  attempt(unconfirmed);
  EXPECT_EQ(attempts[0].chunk.key, attempts[2].chunk.key);
  EXPECT_LE(attempts[0].chunk.key.size(), 25U);
  pass(90s);
  send_all();
  EXPECT_THAT(bodies(), ElementsAre("a", "a", "a", is_notice));
}

TEST_F(outbox_rules, a_clock_that_stepped_back_closes_the_window) {
  settled_by = settling::same_key;
  queue("a");
  clear();
  now -= 1h;
  restart();
  send_all();
  EXPECT_THAT(bodies(), ElementsAre("a", is_notice));
}

TEST_F(outbox_rules, a_refused_repeat_does_not_prove_that_the_first_attempt_failed) {
  settled_by = settling::same_key;
  queue("a", outbound_kind::reply, call_id{1});
  attempt(unconfirmed);
  attempt(rejected);
  EXPECT_THAT(told(), ElementsAre(send_outcome::unknown));
}

TEST_F(outbox_rules, a_send_is_read_back_and_never_repeated) {
  settled_by = settling::read_back;
  queue("a");
  queue("b");
  attempt(unconfirmed);
  attempt(sent);
  for (int tries = 0; tries < 4; ++tries) attempt(unconfirmed);
  send_all();
  EXPECT_THAT(bodies(), ElementsAre("a", "find a", "b", "find b", "find b", "find b", is_notice));
}

TEST_F(outbox_rules, a_conversation_that_cannot_be_read_back_is_held_up_for_about_ten_minutes) {
  settled_by = settling::read_back;
  queue("a");
  const auto began = now;
  attempt(unconfirmed);
  while (now - began < 1h && clear() && attempts.back().action == chunk_action::find) answer({not_sent});
  EXPECT_THAT(bodies().back(), is_notice);
  EXPECT_GT(now - began, 9min);
  EXPECT_LT(now - began, 12min);
}

TEST_F(outbox_rules, a_permanent_failure_is_recorded_once_and_a_chat_that_exists_is_told) {
  queue("a|never");
  attempt(no_such_chat, "gone");
  queue("b");
  attempt(rejected, "too rude");
  attempt(rejected, "too rude");
  restart();
  EXPECT_FALSE(clear());
  EXPECT_THAT(bodies(), ElementsAre("a", "b", HasSubstr("too rude")));
  EXPECT_EQ(stored().at(0).row.stage, delivery_stage::failed);
  EXPECT_EQ(stored().at(0).row.reason, "gone");
}

TEST_F(outbox_rules, a_providers_pause_holds_through_a_restart) {
  queue("a");
  clear();
  answer({not_sent, "429", 30s});
  pass(10s);
  restart();
  EXPECT_FALSE(asked);
  EXPECT_EQ(activity_of(state).wake_at, steady_now + 20s);
  EXPECT_FALSE(activity_of(state).holds_drain);
}

TEST_F(outbox_rules, the_session_is_told_once_and_gives_its_own_notice) {
  for (const auto outcome : {sent, no_such_chat, unconfirmed}) {
    queue("a", outbound_kind::reply, call_id{1});
    attempt(outcome);
    EXPECT_FALSE(clear());
  }
  queue("a|b", outbound_kind::reply, call_id{2});
  attempt(sent);
  attempt(rejected);
  for (const auto& item : stored()) ASSERT_TRUE(feed(retry_delivery{item.row.id}));
  send_all();
  EXPECT_THAT(told(), ElementsAre(send_outcome::delivered, send_outcome::failed, send_outcome::unknown,
                                  send_outcome::unknown));
}

TEST_F(outbox_rules, a_turn_is_not_left_waiting_for_a_dropped_send_or_a_removed_channel) {
  queue("a", outbound_kind::reply, call_id{1});
  queue("b", outbound_kind::reply, call_id{2});
  queue("c");
  ASSERT_TRUE(feed(drop_delivery{stored().at(0).row.id}));
  config.channels.clear();
  restart();
  EXPECT_THAT(told(), ElementsAre(send_outcome::failed, send_outcome::failed));
  EXPECT_EQ(state.queue.size(), 1U);
}

TEST_F(outbox_rules, a_send_in_flight_cannot_be_dropped_and_a_stale_answer_is_ignored) {
  queue("a");
  attempt(not_sent);
  clear();
  EXPECT_EQ(feed(drop_delivery{stored().at(0).row.id}).error().code, error_code::unavailable);
  EXPECT_EQ(feed(drop_delivery{{1}}).error().code, error_code::not_found);
  feed(delivery_report{chunk_answered{attempts.front().ticket, {sent}}});
  EXPECT_EQ(stored().size(), 1U);
}

TEST_F(outbox_rules, a_channel_that_is_away_costs_no_attempt_and_no_drain_time) {
  queue("a");
  for (int boot = 0; boot < 10; ++boot) {
    feed(delivery_report{channel_away{asked.value().ticket}});
    EXPECT_FALSE(activity_of(state).holds_drain);
    restart();
  }
  send_all();
  EXPECT_THAT(bodies(), ElementsAre("a"));
}

TEST_F(outbox_rules, a_drain_waits_for_a_fresh_reply_but_not_for_a_backlog) {
  queue("old|older");
  clear();
  phase = gateway_phase::draining;
  pass(1min);
  EXPECT_TRUE(activity_of(state).holds_drain);
  answer({sent});
  EXPECT_FALSE(activity_of(state).holds_drain);
  queue("fresh");
  attempt(sent);
  phase = gateway_phase::halting;
  EXPECT_FALSE(clear());
  restart();
  send_all();
  EXPECT_THAT(bodies(), ElementsAre("old", "older", "fresh"));
}

TEST_F(outbox_rules, ended_deliveries_are_bounded_in_number_and_age) {
  for (std::size_t count = 0; count < max_ended_deliveries + 5; ++count) {
    queue("a");
    attempt(no_such_chat);
  }
  queue("waiting");
  EXPECT_EQ(stored().size(), max_ended_deliveries + 1);
  while (prune(db.reader(), now + retention{}.journal + 1s)) {
  }
  EXPECT_EQ(stored().size(), 1U);
  EXPECT_EQ(db.reader().query<int>("SELECT count(*) FROM chunks").front(), 0);
}

} // namespace
} // namespace holdfast
