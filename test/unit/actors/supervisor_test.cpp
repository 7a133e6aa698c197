#include <gtest/gtest.h>

#include "actors/supervisor/boot.hpp"
#include "actors/supervisor/rules.hpp"
#include "actors/supervisor/run_queue.hpp"

namespace holdfast {
namespace {

constexpr wall_time noon{1'000'000h};
constexpr steady_time start{1h};

std::vector<boot_row> unclean_boots(std::initializer_list<duration> ages) {
  std::vector<boot_row> boots;
  for (const auto ago : ages) boots.push_back({.started_at = noon - ago, .unclean = true});
  return boots;
}

TEST(breaker, trips_on_three_unclean_boots_in_five_minutes_until_the_oldest_leaves_the_window) {
  EXPECT_EQ(breaker_hold(unclean_boots({0s, 1min, 4min}), noon), 1min);
  EXPECT_FALSE(breaker_hold(unclean_boots({0s, 1min}), noon));
  EXPECT_FALSE(breaker_hold(unclean_boots({0s, 1min, 5min}), noon));
  EXPECT_FALSE(breaker_hold(unclean_boots({0s, -24h, -24h}), noon)) << "the clock was set back";
}

TEST(boots, an_offline_one_neither_hides_a_crash_nor_counts_as_one) {
  const std::vector<boot_row> crashed{{.id = {7}}};
  const std::vector after{offline_boot(next_boot(crashed, noon), crashed)};
  EXPECT_FALSE(after.front().unclean);
  EXPECT_TRUE(next_boot(after, noon).unclean);
  EXPECT_FALSE(next_boot(std::vector{offline_boot(next_boot({}, noon), {})}, noon).unclean);
}

TEST(boots, one_is_unclean_if_the_one_before_recorded_no_stop) {
  EXPECT_FALSE(next_boot({}, noon).unclean);
  std::vector<boot_row> boots{{.id = {7}}};
  EXPECT_TRUE(next_boot(boots, noon).unclean);
  boots[0].stopped_by = stop_cause::signal;
  EXPECT_FALSE(next_boot(boots, noon).unclean);
  EXPECT_EQ(next_boot(boots, noon).id, boot_id{8});
}

TEST(admission_gate, names_a_drain_a_storage_fault_and_overload) {
  EXPECT_FALSE(admission_refusal({}, max_backlog - 1));
  EXPECT_EQ(admission_refusal({}, max_backlog)->code, error_code::unavailable);
  EXPECT_EQ(admission_refusal({.phase = gateway_phase::draining}, 0)->code, error_code::restarting);
  EXPECT_TRUE(admission_refusal({.storage_fault = "disk full"}, 0)->message.ends_with("disk full"));
}

TEST(stop_orders, a_stop_beats_a_restart_and_the_shorter_budget_holds) {
  const stop_order restart{.cause = stop_cause::config_change, .restart = true, .budget = 10s};
  const stop_order stop{.cause = stop_cause::signal};
  for (const auto& order : {combined(restart, stop), combined(stop, restart)}) {
    EXPECT_FALSE(order.restart);
    EXPECT_EQ(order.cause, stop_cause::signal);
    EXPECT_EQ(order.budget, 10s);
  }
}

TEST(respawning, is_immediate_and_then_backs_off_to_a_cap) {
  EXPECT_EQ(respawn_delay(1), 0ms);
  EXPECT_EQ(respawn_delay(3), 200ms);
  EXPECT_EQ(respawn_delay(1000), 30s);
}

TEST(respawning, a_minute_of_life_starts_the_count_afresh) {
  EXPECT_EQ(deaths_in_a_row(4, 59s), 5);
  EXPECT_EQ(deaths_in_a_row(4, 1min), 1);
}

TEST(slots, new_turns_and_resumptions_alternate_within_the_limit) {
  run_queue queue;
  for (const auto* name : {"old1", "old2"}) queue.want(name, 1, noon, start);
  for (const auto* name : {"new1", "new2"}) queue.want(name, 0, noon, start);
  EXPECT_FALSE(queue.try_take("newest", 9)) << "it would jump the queue";
  for (const auto* expected : {"new1", "old1", "new2", "old2"}) {
    EXPECT_EQ(queue.grant(start, 1), expected);
    EXPECT_FALSE(queue.grant(start, 1));
    queue.release(expected);
  }
}

TEST(slots, last_attempts_run_singly_and_the_one_tried_last_goes_first) {
  run_queue queue;
  queue.want("neighbour", 3, noon, start);
  queue.want("suspect", 3, noon + 100ms, start);
  EXPECT_EQ(queue.next_due(), start + 2s);
  EXPECT_FALSE(queue.grant(start + 1999ms, 9));
  EXPECT_EQ(queue.grant(start + 2s, 9), "suspect");
  EXPECT_FALSE(queue.grant(start + 2s, 9));
  queue.release("suspect");
  EXPECT_EQ(queue.grant(start + 2s, 9), "neighbour");
}

} // namespace
} // namespace holdfast
