#include <gtest/gtest.h>

#include "actors/task/rules.hpp"

namespace holdfast {
namespace {

struct command_task : testing::Test {
  task_state state;
  policy config;
  serial_source serials{boot_id{1}};
  wall_time now{1'000'000h};
  steady_time steady_now{1h};
  std::vector<tool_operation> asked;
  int handoffs = 0;
  bool handed_off = false;

  template <class Event>
  void feed(const Event& event) {
    task_step next{state,
                   {.now = now,
                    .steady_now = steady_now,
                    .config = config,
                    .serials = serials,
                    .handed_off = handed_off}};
    static_cast<void>(decide(next, event));
    asked.clear();
    for (const auto& request : next.effects) asked.push_back(request.operation);
    handoffs += static_cast<int>(std::ranges::count(next.changes, &table_of<handoff_row>(), &change::table));
  }
  void restart() {
    state = {.row = state.row};
    feed(restored{});
  }
  command_task() { feed(start_task{.task = {.id = {5}, .session = {"agent:main:main"}}}); }
};

TEST_F(command_task, is_watched_at_boot_and_every_minute_and_holds_the_drain) {
  restart();
  EXPECT_EQ(asked, std::vector{tool_operation::watch});
  EXPECT_TRUE(activity_of(state, gateway_phase::draining).holds_drain);
  steady_now = activity_of(state, gateway_phase::serving).wake_at.value();
  feed(ticked{});
  EXPECT_EQ(asked, std::vector{tool_operation::watch});
}

TEST_F(command_task, tells_its_session_once_and_releases_its_traces_even_after_a_crash) {
  feed(tool_finished{.text = "output"});
  feed(tool_finished{.text = "again"});
  restart();
  EXPECT_EQ(handoffs, 1);
  EXPECT_EQ(state.row->output, "output");
  EXPECT_EQ(asked, std::vector{tool_operation::release});
}

TEST_F(command_task, is_lost_only_after_five_minutes_without_an_owner_counted_across_boots) {
  feed(tool_unknown{});
  now += 299s;
  restart();
  feed(tool_unknown{});
  EXPECT_EQ(state.row->status, task_status::running);
  EXPECT_FALSE(activity_of(state, gateway_phase::draining).holds_drain);
  steady_now += 1s;
  feed(tool_unknown{});
  EXPECT_EQ(state.row->status, task_status::lost);
}

TEST_F(command_task, a_cancel_is_carried_out_again_at_boot) {
  feed(cancel_task{});
  restart();
  EXPECT_EQ(asked, (std::vector{tool_operation::watch, tool_operation::stop}));
  feed(tool_finished{.is_error = true});
  EXPECT_EQ(state.row->status, task_status::cancelled);
}

TEST_F(command_task, a_cancel_by_its_own_session_ends_it_at_once_and_a_boot_still_stops_the_command) {
  handed_off = true;
  feed(cancel_task{});
  EXPECT_EQ(state.row->status, task_status::cancelled);
  restart();
  EXPECT_EQ(asked, std::vector{tool_operation::release});
  feed(tool_finished{});
  EXPECT_EQ(handoffs, 1);
}

} // namespace
} // namespace holdfast
