#include <gtest/gtest.h>

#include "test/simulation/client.hpp"
#include "test/simulation/scenarios.hpp"

namespace holdfast {
namespace {

TEST(simulated_conversation, an_answer_arrives_once_whenever_the_gateway_dies) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.client.say("one");
    chat.client.say("two").session = "other";
  });
}

TEST(simulated_conversation, messages_that_arrive_mid_turn_run_in_order) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    for (const auto* job : {"one", "two", "three"}) chat.client.say(job);
  });
}

TEST(simulated_conversation, turns_wait_for_a_slot_and_none_is_lost) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    world.configure([](policy& config) { config.max_concurrent = 1; });
    for (const auto* job : {"one", "two", "three"}) chat.client.say(job).session = job;
  });
}

TEST(simulated_conversation, steered_and_collected_messages_reach_the_model_once) {
  for (const auto mode : {queue_mode::steer, queue_mode::collect, queue_mode::interrupt}) {
    SCOPED_TRACE(name_of(mode));
    explore_crashes([&](simulator& world) {
      const chat_world chat{world};
      world.configure([&](policy& config) { config.queue = mode; });
      chat.client.say("one", {.steps = {{marked_call("look", "a")}}}).may.no_answer = true;
      chat.client.say("two").may.no_answer = true;
      chat.client.say("three").may.no_answer = true;
      world.add<final_check>([&world] {
        EXPECT_EQ(count_entries(history_of(world, main_key), provenance::model, answer_text("three")), 1);
      });
    });
  }
}

TEST(simulated_conversation, an_abort_is_final_and_stops_the_command_even_across_a_crash) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.tools.command_time = 24h;
    chat.client.say("one", {.steps = {{marked_call("exec", "a")}}}).may.no_answer = true;
    struct aborter : world_part {
      aborter(simulator& outer, simulated_tools& host) : world(outer), tools(host) {}
      void booted() override { try_abort(); }
      void try_abort() {
        if (tools.effects.empty()) return world.in_process(15ms, [this] { try_abort(); });
        world.gateway().request<session_protocol>(
            main_key.value, abort_runs{}, world.boundary<result<std::vector<run_id>>>([](const auto&) {}));
      }
      simulator& world;
      simulated_tools& tools;
    };
    world.add<aborter>(chat.tools);
    world.add<final_check>([&world] {
      EXPECT_EQ(count_entries(history_of(world, main_key), provenance::model, answer_text("one")), 0);
    });
  });
}

TEST(simulated_conversation, compaction_is_safe_to_kill_and_deletes_nothing) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    world.configure([](policy& config) { config.agents[config.default_agent].context_window = 1000; });
    for (const auto* job : {"one", "two", "three"})
      chat.client.say(job, {.answer = job + std::string(1700, '.')});
    world.add<final_check>(
        [&world] { EXPECT_EQ(count_entries(history_of(world, main_key), provenance::summary, ""), 1); });
  });
}

TEST(simulated_conversation, a_turn_that_kills_the_process_fails_closed_and_spares_its_neighbours) {
  for (std::uint64_t seed = simulation_seed(); seed < simulation_seed() + 10; ++seed) {
    SCOPED_TRACE(fmt::format("replay with HOLDFAST_SEED={}", seed));
    simulator world{seed};
    const chat_world chat{world};
    const auto neighbours = {"a", "b", "c", "d"};
    for (const auto* job : neighbours) chat.client.say(job, {.thinking = 20s}).session = job;
    chat.client.say("poison").send_at = 10ms;
    chat.client.say("afterwards").send_at = 10min;
    chat.model.on_request = [&](const std::string& job, const call_model&) {
      if (job == "poison") world.disk.freeze();
    };
    world.finish();
    EXPECT_EQ(chat.model.requests["poison"], 4) << "the first run and three attempts";
    const auto history = history_of(world, main_key);
    EXPECT_EQ(count_entries(history, provenance::notice, "Please resend your request."), 1);
    EXPECT_EQ(count_entries(history, provenance::model, answer_text("afterwards")), 1);
    for (const std::string job : neighbours)
      EXPECT_EQ(count_entries(history_of(world, {"agent:main:" + job}), provenance::model, answer_text(job)),
                1)
          << job;
  }
}

TEST(simulated_conversation, attempts_start_at_once_then_after_one_and_two_seconds) {
  simulator world{simulation_seed()};
  const chat_world chat{world};
  chat.client.say("one", {.thinking = 1h}).may.notice = true;
  for (const auto wait : {0ms, 0ms, 1000ms, 2000ms}) {
    const auto began = world.elapsed();
    const int before = chat.model.requests["one"];
    ASSERT_TRUE(world.run_until([&] { return chat.model.requests["one"] > before; }));
    EXPECT_EQ(world.elapsed() - began, wait);
    world.crash();
    // Deadlines are on the monotonic clock.
    world.after(100ms, [&] { world.step_wall_clock(world.below(2) == 0 ? 24h : -24h); });
  }
  world.finish();
}

TEST(simulated_conversation, a_message_that_races_recovery_waits_for_the_resumed_turn) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    SCOPED_TRACE(seed);
    simulator world{seed};
    const chat_world chat{world};
    chat.client.say("old", {.thinking = 1s});
    world.run_until([&] { return chat.model.requests.contains("old"); });
    world.crash();
    chat.client.say("new");
    chat.model.on_request = [&](const std::string& job, const call_model&) {
      const int old_answers =
          count_entries(history_of(world, main_key), provenance::model, answer_text("old"));
      EXPECT_EQ(old_answers, job == "new" ? 1 : 0);
    };
    world.finish();
    EXPECT_EQ(chat.model.requests["new"], 1);
  }
}

TEST(simulated_conversation, a_wave_of_resumptions_keeps_to_the_limit_and_lets_a_new_message_in) {
  simulator world{simulation_seed()};
  const chat_world chat{world};
  for (int index = 0; index < 20; ++index)
    chat.client.say(fmt::format("old{}", index), {.thinking = 1s}).session = std::to_string(index);
  chat.client.say("new").send_at = 600ms;
  world.run_until([&] { return chat.model.requests.size() == 20; });
  world.crash();
  world.configure([](policy& config) { config.max_concurrent = 2; });
  std::vector<std::pair<std::string, duration>> starts;
  chat.model.on_request = [&](const std::string& job, const call_model&) {
    starts.emplace_back(job, world.elapsed());
  };
  world.finish();
  EXPECT_EQ(std::ranges::count_if(starts, [](const auto& start) { return start.second < 1s; }), 2);
  EXPECT_LT(std::ranges::find(starts, "new", &decltype(starts)::value_type::first) - starts.begin(), 5);
}

TEST(simulated_conversation, a_watcher_hears_the_end_once_whenever_only_the_actor_dies) {
  for (int steps = 0; steps < 120; ++steps) {
    SCOPED_TRACE(steps);
    simulator world{simulation_seed() + steps / 60};
    const chat_world chat{world};
    const auto& message = chat.client.say("one");
    world.run_until([left = steps % 60]() mutable { return left-- == 0; });
    world.kill_an_actor();
    world.finish();
    EXPECT_EQ(message.endings_seen, 1);
  }
}

} // namespace
} // namespace holdfast
