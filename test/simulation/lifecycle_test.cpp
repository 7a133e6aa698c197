#include <gtest/gtest.h>

#include "test/simulation/client.hpp"
#include "test/simulation/scenarios.hpp"

namespace holdfast {
namespace {

void restart(simulator& world, duration budget) {
  if (world.is_up()) world.gateway().stop({.restart = true, .budget = budget}, [](const auto&) {});
}

TEST(simulated_drain, a_crash_at_any_point_of_a_drain_loses_nothing) {
  for (const duration budget : {duration{default_drain_budget}, 0ms}) {
    explore_crashes([&](simulator& world) {
      const chat_world chat{world};
      chat.client.say("running", {.steps = {{marked_call("exec", "a")}}});
      chat.client.say("queued");
      chat.client.say("refused").send_at = 150ms;
      world.after(100ms, [&world, budget] { restart(world, budget); });
    });
  }
}

TEST(simulated_drain, it_waits_for_the_running_turn_and_a_task_but_not_for_what_is_queued) {
  simulator world{simulation_seed()};
  const chat_world chat{world};
  chat.tools.command_time = 30s;
  chat.client.say("running", {.steps = {{background_command("a")}}, .thinking = 1s});
  chat.client.say("queued");
  world.after(500ms, [&] { restart(world, default_drain_budget); });
  world.run_until([&] { return world.boots() == 2; });
  EXPECT_EQ(world.elapsed(), 31s);
  EXPECT_EQ(count_entries(history_of(world, main_key), provenance::model, answer_text("running")), 1);
  EXPECT_EQ(chat.model.requests["queued"], 0);
  EXPECT_FALSE(world.gateway().boot().unclean);
  world.finish();
}

TEST(simulated_drain, its_budget_holds_when_the_wall_clock_steps) {
  for (const duration step : {24h, -24h}) {
    simulator world{simulation_seed()};
    const chat_world chat{world};
    chat.tools.command_time = 1h;
    chat.client.say("slow", {.steps = {{marked_call("exec", "a")}}});
    world.after(1s, [&] { restart(world, default_drain_budget); });
    world.after(2s, [&] { world.step_wall_clock(step); });
    world.run_until([&] { return world.boots() == 2; });
    EXPECT_EQ(world.elapsed(), 1s + default_drain_budget);
    world.finish();
  }
}

TEST(simulated_drain, forced_restarts_spend_no_attempts) {
  simulator world{simulation_seed()};
  const chat_world chat{world};
  chat.client.say("slow", {.thinking = 1min});
  for (int round = 1; round <= 8; ++round) world.after(round * 1s, [&] { restart(world, 0ms); });
  world.finish();
  EXPECT_EQ(chat.model.requests["slow"], 9);
}

TEST(simulated_restart, an_agents_restart_is_followed_by_one_continuation) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.client.say("one", {.steps = {{marked_call("gateway", "carry-on")}}}).may.no_answer = true;
    world.add<final_check>([&world] {
      const auto history = history_of(world, main_key);
      EXPECT_EQ(count_entries(history, provenance::command, "The gateway has restarted."), 1);
      EXPECT_EQ(count_entries(history, provenance::announcement, "carry-on"), 1);
      EXPECT_EQ(count_entries(history, provenance::model, "noted"), 1);
      EXPECT_EQ(count_entries(history, provenance::model, answer_text("one")), 0)
          << "the asking turn was resumed";
      EXPECT_LT(world.elapsed(), 1min) << "the drain waited for the turn that asked";
    });
  });
}

TEST(simulated_restart, an_agent_that_keeps_restarting_runs_out_of_budget) {
  simulator world{simulation_seed()};
  const chat_world chat{world};
  for (int index = 0; index < 8; ++index) {
    const auto job = std::to_string(index);
    auto& message = chat.client.say(job, {.steps = {{marked_call("gateway", job)}}});
    message.send_at = index * 1min;
    message.may.no_answer = true;
  }
  world.finish();
  EXPECT_EQ(world.boots(), 6);
}

TEST(simulated_breaker, three_unclean_boots_trip_it_and_it_clears_without_a_restart) {
  simulator world{simulation_seed()};
  const chat_world chat{world};
  chat.client.say("late").send_at = 1h;
  for (int unclean = 0; unclean <= 3; ++unclean) {
    if (unclean > 0) world.crash();
    world.after(10s, [] {});
    world.run_until([&] { return world.elapsed() >= (unclean + 1) * 10s; });
    EXPECT_EQ(world.health().breaker_until.has_value(), unclean == 3);
  }
  world.run_until([&] { return !world.health().breaker_until; });
  EXPECT_EQ(world.elapsed(), 10s + 5min);
  EXPECT_EQ(world.boots(), 4);
  world.finish();
}

TEST(simulated_ownership, interrupted_cron_and_acp_turns_are_closed_visibly_and_a_bridge_session_is_resumed) {
  simulator world{simulation_seed()};
  const chat_world chat{world};
  for (const std::string name : {"cron:job", "acp:editor", "acp-bridge:editor"}) {
    auto& message = chat.client.say(name, {.thinking = 1s});
    message.session = name;
    message.may.notice = !name.starts_with("acp-bridge");
  }
  world.run_until([&] { return chat.model.requests.size() == 3; });
  world.crash();
  world.finish();
  EXPECT_EQ(chat.model.requests,
            (std::map<std::string, int>{{"cron:job", 1}, {"acp:editor", 1}, {"acp-bridge:editor", 2}}));
}

TEST(simulated_storage, a_write_that_fails_at_any_point_is_retried_without_another_boot) {
  for (int calls = 1; calls < 160; calls += 3) {
    SCOPED_TRACE(fmt::format("the fault begins at I/O call {}", calls));
    simulator world{simulation_seed()};
    const chat_world chat{world};
    chat.client.say("one", {.steps = {{marked_call("fire", "a")}}});
    chat.client.say("two");
    world.run_until([&] { return chat.model.requests["one"] == 1; });
    world.crash();
    world.boot();
    world.disk.fail_after(calls, 1 + calls % 4);
    world.finish();
    EXPECT_EQ(world.boots(), 2);
    EXPECT_EQ(world.stored().select_one<turn_row>("WHERE run = 'one'").value().attempts, 1)
        << "only the crash may cost one";
  }
}

TEST(simulated_storage, a_commit_that_stalls_for_a_minute_restarts_nothing) {
  for (int point = 1; point < 25; ++point) {
    simulator world{simulation_seed()};
    const chat_world chat{world};
    chat.client.say("one", {.steps = {{background_command("a"), marked_call("fire", "b")}}});
    world.boot();
    const auto target = world.crash_points() + point;
    world.run_until([&] { return world.crash_points() >= target; });
    world.stall(1min);
    world.finish();
    EXPECT_EQ(chat.model.requests["one"], 2);
    EXPECT_TRUE(world.stored().select<journal_row>("WHERE recovery IS NOT NULL").empty());
  }
}

} // namespace
} // namespace holdfast
