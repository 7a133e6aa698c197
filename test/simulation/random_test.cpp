// Seeded workloads that mix every feature, under every kind of fault.
#include <cstdlib>
#include <iostream>

#include <gtest/gtest.h>

#include "test/kit/plugins.hpp"
#include "test/simulation/chat.hpp"
#include "test/simulation/jobs.hpp"
#include "test/simulation/scripts.hpp"

namespace holdfast {
namespace {

job_plan random_plan(simulator& world, simulated_model& model, const std::string& job, int depth) {
  job_plan plan{.thinking = 1ms * world.below(400)};
  plan.steps.resize(world.below(3));
  int count = 0;
  for (auto& step : plan.steps) {
    for (int calls = 1 + world.below(3); calls > 0; --calls) {
      const auto mark = fmt::format("{}-{}", job, ++count);
      constexpr const char* tools[] = {"look", "post", "write", "exec", "fire"};
      const int choice = world.below(depth < 2 ? 7 : 6);
      if (choice < 5) {
        step.push_back(marked_call(tools[choice], mark));
      } else if (choice == 5) {
        step.push_back(background_command(mark));
      } else {
        model.plans[mark] = random_plan(world, model, mark, depth + 1);
        step.push_back({"sessions_spawn", {{"task", job_text(mark)}}});
      }
    }
  }
  return plan;
}

bool fires(const job_plan& plan) {
  return std::ranges::any_of(
      plan.steps, [](const auto& step) { return std::ranges::count(step, "fire", &planned_call::tool) > 0; });
}

/// In Code Mode, the model's one step is a script that makes the calls.
job_plan script_plan(simulator& world) {
  constexpr const char* scripts[] = {"look look", "look post write", "exec look", "write fire"};
  return {.steps = {{script_call(scripts[world.below(4)], world.below(4) == 0)}}};
}

void add_hook(simulator& world) {
  world.add<simulated_plugins>().load(
      "hook", [called = std::make_shared<std::set<std::string>>()](plugin& self) {
        self.before_agent_reply = [&self, called](const incoming_turn& turn,
                                                  const reply<reply_verdict>& respond) {
          EXPECT_TRUE(called->insert(turn.of.run.value).second)
              << "the hook was called twice for " << turn.of.run.value;
          self.gateway.send(wait_for{5ms}, [=](const result<done>&) { respond(reply_verdict{}); });
        };
      });
}

void add_channel(simulator& world, simulated_model& model) {
  auto& chat = world.add<simulated_chat>(model, static_cast<settling>(world.below(3)));
  for (int faults = world.below(4); faults > 0; --faults)
    chat.faults.push_back(static_cast<send_fault>(world.below(4)));
  const int count = 1 + world.below(3);
  for (int index = 0; index < count; ++index) {
    const auto job = fmt::format("c{}", index);
    job_plan plan{.answer = fmt::format("{0}a|{0}b", index)};
    const bool by_tool = world.below(2) == 0;
    if (by_tool) plan.steps = {{{"message", {{"action", "send"}, {"message", *plan.answer}}}}};
    if (!by_tool && world.below(2) == 0) {
      plan.steps = {{marked_call("look", job)}};
      plan.interim_text = fmt::format("{}_", index);
    }
    chat.say(job, plan, by_tool ? reply_mode::message_tool : reply_mode::automatic).send_at =
        1ms * world.below(2000);
  }
  world.add<final_check>([&chat] {
    std::vector<std::string> parts;
    for (const auto& post : chat.posts)
      if (post.body.size() == 2) parts.push_back(post.body);
    EXPECT_EQ(std::ranges::adjacent_find(parts, std::greater_equal{}), parts.end())
        << "a part was doubled or overtaken";
  });
}

void add_workload(simulator& world) {
  const chat_world chat{world};
  world.configure([&](policy& config) {
    config.max_concurrent = 1 + world.below(4);
    if (world.below(3) == 0) config.agents[config.default_agent].exec.ask = exec_ask::always;
  });
  const bool scripted = world.below(6) == 0;
  const bool hooked = world.below(6) == 0;
  if (scripted) world.add<simulated_scripts>();
  if (hooked) add_hook(world);
  if (!scripted && world.below(2) == 0) add_channel(world, chat.model);
  if (world.below(3) == 0) {
    const auto due = world.now() + 1ms * world.below(3000);
    world.add<job_owner>(job_definition{.name = "Tea",
                                        .when = {.kind = schedule_kind::at, .instant = due},
                                        .agent = {"main"},
                                        .text = "Tea?"},
                         due - world.now());
  }
  duration send_at{};
  // A script's marks are its tools' names, so there is one script to a run.
  for (int index = 0, count = scripted ? 1 : 2 + world.below(8); index < count; ++index) {
    const auto job = fmt::format("j{}", index);
    const bool restarts = !scripted && world.below(12) == 0;
    auto plan = scripted   ? script_plan(world)
                : restarts ? job_plan{.steps = {{marked_call("gateway", job)}}}
                           : random_plan(world, chat.model, job, 0);
    const tolerance may{.notice = scripted || hooked || fires(plan), .no_answer = restarts};
    auto& message = chat.client.say(job, std::move(plan));
    message.session = std::to_string(world.below(3));
    message.send_at = send_at += 1ms * world.below(500);
    message.may = may;
  }
}

void inject_fault(simulator& world) {
  switch (world.below(12)) {
    case 0:
      world.kill_an_actor();
      break;
    case 1:
      world.disk.fail_after(1 + world.below(20), 1 + world.below(5));
      break;
    case 2:
      world.stall(1ms * world.below(60'000));
      break;
    case 3:
      world.gateway().stop({.restart = true, .budget = 1ms * world.below(2) * world.below(1000)},
                           [](const auto&) {});
      break;
    case 4:
      // A long step would rightly expire approvals and subagents, which other tests cover.
      world.step_wall_clock(1s * (world.below(240) - 180));
      break;
    case 5:
    case 6:
      world.disk.freeze_after(1 + world.below(30));
      break;
    default:
      world.crash(world.below(3) == 0 ? crash_kind::power_loss : crash_kind::kill);
  }
}

/// Returns the number of crashes.
int run_seed(std::uint64_t seed) {
  SCOPED_TRACE(fmt::format("replay with HOLDFAST_SEED={}", seed));
  simulator world{seed};
  add_workload(world);
  // Some runs have few faults, so that no notice is excused; others crash again and again in recovery.
  const int spacing = world.below(2) == 0 ? 6 : 40;
  for (int faults = world.below(3) == 0 ? 1 + world.below(3) : 60; faults > 0; --faults) {
    world.run_until([] { return true; });
    const auto point = world.crash_points() + 1 + world.below(spacing);
    if (!world.run_until([&] { return world.crash_points() >= point; })) break;
    inject_fault(world);
  }
  world.finish();
  return world.crashes();
}

TEST(simulated_system, survives_the_schedulers_death_between_storing_a_job_and_answering) {
  run_seed(702625);
}

TEST(simulated_system, ends_a_turn_that_a_restart_cut_off_and_three_crashes_kept_from_resuming) {
  for (const auto seed : {23'868'066'436U, 651'606'738'790U}) run_seed(seed);
}

TEST(simulated_system, keeps_its_promise_under_random_workloads_and_faults) {
  const char* wanted = std::getenv("HOLDFAST_CRASHES");
  const std::int64_t target = wanted ? std::stoll(wanted) : std::getenv("HOLDFAST_SEED") ? 1 : 500;
  std::int64_t crashes = 0;
  const char* from = std::getenv("HOLDFAST_FIRST_SEED");
  const auto first_seed = simulation_seed(from ? std::stoull(from) : 1);
  auto seed = first_seed;
  for (; crashes < target && !HasFailure(); ++seed) {
    crashes += run_seed(seed);
  }
  std::cout << crashes << " crashes in " << seed - first_seed << " runs, from seed " << first_seed << '\n';
}

} // namespace
} // namespace holdfast
