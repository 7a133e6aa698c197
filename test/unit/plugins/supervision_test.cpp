#include "actors/plugins/supervision.hpp"

#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Plays the plugin's actors by hand.
struct supervision : testing::Test {
  supervision() { spdlog::set_level(spdlog::level::off); }

  life_port spawn(int number) {
    newest = number;
    return {[this, number](plugin_mail mail) {
              const auto* service = std::get_if<switch_service>(&mail);
              const auto* call = std::get_if<ask<incoming_turn>>(&mail);
              const auto* channel = std::get_if<channel_request>(&mail);
              const auto* start = channel ? std::get_if<start_channel>(channel) : nullptr;
              const std::string what = call      ? call->command.text
                                       : service ? (service->on ? "start" : "stop")
                                       : start   ? "receive from " + json::serialize(start->memo)
                                       : std::holds_alternative<retire>(mail)     ? "retire"
                                       : std::holds_alternative<run_set_up>(mail) ? "set up"
                                                                                  : "other";
              sent.push_back(fmt::format("{} {}", number, what));
            },
            [this, number] { sent.push_back(fmt::format("{} end", number)); }};
  }

  template <class Mail>
  void feed(Mail&& mail) {
    plugin.take(std::forward<Mail>(mail));
    pass(0ms);
  }

  void pass(duration span) { wake = plugin.attend(now += span); }

  ticket call(const std::string& name, std::optional<cancellation> cancelled = {}) {
    feed(plugin_call{.what = name,
                     .mail = ask<incoming_turn>{{.text = name}},
                     .timeout = 10s,
                     .id = {++tickets},
                     .cancelled = std::move(cancelled),
                     .fail = [this, name](const error& why) {
                       ends.push_back(fmt::format("{} {}", name, name_of(why.code)));
                     }});
    return {tickets};
  }

  void returns() { feed(mail_handled{{0, newest}}); }
  void throws() { feed(mail_handled{{0, newest}, "oops"}); }
  void answer(ticket id) {
    feed(call_answered{0, id, [this, id] { ends.push_back(fmt::format("{} answered", id)); }});
  }
  std::vector<std::string> news() { return std::exchange(sent, {}); }

  steady_time now{1h};
  std::optional<steady_time> wake;
  std::vector<std::string> sent;
  std::vector<std::string> ends;
  int newest{};
  std::uint64_t tickets{};
  supervised_plugin plugin{
      {.name = "p", .timeout = 10s, .has_service = true}, [this](int number) { return spawn(number); }, now};
};

TEST_F(supervision, an_exception_fails_its_own_call_and_neither_earlier_nor_later_ones) {
  const auto earlier = call("a");
  returns();
  call("b");
  const auto later = call("c");
  throws();
  returns();
  EXPECT_THAT(news(), ElementsAre("0 a", "0 b", "0 retire", "1 set up", "1 c"));
  answer(earlier);
  answer(later);
  EXPECT_THAT(ends, ElementsAre("b unavailable", "1 answered", "3 answered"));
  EXPECT_THAT(news(), ElementsAre("0 end"));
}

TEST_F(supervision, a_call_behind_a_stall_gets_a_whole_deadline_of_its_own) {
  const auto stalled = call("a");
  const auto behind = call("b");
  EXPECT_EQ(wake, now + 10s);
  pass(10s);
  returns();
  pass(9s);
  answer(behind);
  answer(stalled);
  EXPECT_THAT(ends, ElementsAre("a unavailable", "2 answered"));
  EXPECT_EQ(plugin.status().last_fault, "missed its deadline of 10s in a");
}

TEST_F(supervision, a_handler_that_answers_and_then_stalls_is_replaced_and_its_answer_stands) {
  answer(call("a"));
  pass(10s);
  EXPECT_THAT(ends, ElementsAre("1 answered"));
  EXPECT_EQ(plugin.status().restarts, 1);
}

TEST_F(supervision, restarts_back_off_and_a_call_waits_for_them_only_as_long_as_its_timeout) {
  call("a");
  throws();
  std::vector<duration> delays;
  for (int death = 0; death < 10; ++death) {
    feed(life_ended{{0, newest - 1}});
    throws();
    delays.push_back(std::chrono::ceil<duration>(*wake - now));
    if (death < 9) pass(delays.back());
  }
  EXPECT_THAT(delays, ElementsAre(100ms, 200ms, 400ms, 800ms, 1600ms, 3200ms, 6400ms, 12800ms, 25600ms, 30s));
  call("b");
  EXPECT_EQ(wake, now + 10s);
  pass(10s);
  EXPECT_THAT(ends, ElementsAre("a unavailable", "b restarting"));
}

TEST_F(supervision, threads_that_never_return_are_bounded) {
  call("a");
  for (int step = 0; step < 100; ++step) pass(30s);
  EXPECT_EQ(plugin.status().state, plugin_state::stuck);
  EXPECT_EQ(newest + 1, max_stuck_lives);
  EXPECT_FALSE(wake);
  feed(life_ended{{0, 3}});
  returns();
  EXPECT_EQ(plugin.status().state, plugin_state::running);
}

TEST_F(supervision, a_cancelled_call_that_has_not_begun_never_does) {
  const cancellation cancelled;
  call("a");
  call("b", cancelled);
  cancelled.request();
  returns();
  EXPECT_THAT(news(), ElementsAre("0 a"));
  EXPECT_THAT(ends, ElementsAre("b restarting"));
}

TEST_F(supervision, what_waits_is_bounded) {
  for (std::size_t count = 0; count <= max_waiting_mail; ++count) call("a");
  EXPECT_THAT(ends, IsEmpty());
  call("b");
  EXPECT_THAT(ends, ElementsAre("b restarting"));
}

TEST_F(supervision, the_service_runs_only_while_the_gateway_serves_and_the_breaker_is_closed) {
  feed(gateway_health{.breaker_until = wall_time{1h}});
  EXPECT_THAT(news(), IsEmpty());
  feed(gateway_health{});
  throws();
  returns();
  returns();
  feed(gateway_health{.phase = gateway_phase::draining});
  EXPECT_THAT(news(), ElementsAre("0 start", "0 retire", "0 end", "1 set up", "1 start", "1 stop"));
}

TEST_F(supervision, a_channel_is_down_during_a_restart_and_starts_again_from_its_last_memo) {
  std::vector<link_state> links;
  feed(switch_channel{0, start_channel{[&](const channel_report& report) {
                                         if (const auto* link = std::get_if<link_changed>(&report))
                                           links.push_back(link->state);
                                       },
                                       1}});
  feed(channel_reported{0, save_memo{2}});
  throws();
  returns();
  EXPECT_THAT(links, ElementsAre(link_state::down));
  EXPECT_THAT(news(), ElementsAre("0 receive from 1", "0 retire", "0 end", "1 set up", "1 receive from 2"));
}

} // namespace
} // namespace holdfast
