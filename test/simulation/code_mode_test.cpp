#include <gtest/gtest.h>

#include "test/simulation/scripts.hpp"

namespace holdfast {
namespace {

/// Makes the job's second step a `wait` for the script that its first step parked.
void wait_in_second_step(simulated_model& model) {
  model.on_request = [&model](const std::string& job, const call_model& request) {
    for (const auto& item : request.context)
      if (const auto* result = std::get_if<tool_result_block>(&item->blocks.front()))
        if (const auto body = parse_json(result->text); body && body->as_object().contains("runId"))
          model.plans[job].steps.at(1) = {{"wait", {{"runId", body->at("runId")}}}};
  };
}

int answers(simulator& world) {
  return count_entries(history_of(world, {"agent:main:main"}), provenance::model, answer_text("one"));
}

TEST(simulated_code_mode, a_script_that_only_reads_survives_every_crash) {
  for (const bool restart_safe : {false, true})
    explore_crashes([&](simulator& world) {
      const chat_world chat{world};
      world.add<simulated_scripts>();
      wait_in_second_step(chat.model);
      chat.client.say("one", {.steps = {{script_call("look yield look", restart_safe)}, {{"wait", {}}}}});
    });
}

TEST(simulated_code_mode, effects_happen_once_or_the_user_is_told) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    world.add<simulated_scripts>();
    world.configure([](policy& config) { config.agents[config.default_agent].exec.ask = exec_ask::always; });
    wait_in_second_step(chat.model);
    chat.client.say("one", {.steps = {{script_call("exec write yield post fire")}, {{"wait", {}}}}})
        .may.notice = true;
    world.add<final_check>([&world, chat] {
      if (world.faults() == 0) EXPECT_EQ(answers(world), 1);
      if (answers(world) == 0) return;
      for (const auto* mark : {"exec", "write", "post", "fire"})
        EXPECT_EQ(chat.tools.effects[mark], 1) << mark;
    });
  });
}

TEST(simulated_code_mode, a_turn_rebuilt_around_a_restart_safe_script_changes_nothing) {
  int rebuilt_turns = 0;
  explore_crashes([&](simulator& world) {
    const chat_world chat{world};
    world.add<simulated_scripts>();
    wait_in_second_step(chat.model);
    chat.client
        .say("one",
             {.steps = {{script_call("write yield fire", true)}, {{"wait", {}}}, {script_call("post")}}})
        .may.notice = true;
    world.add<final_check>([&, chat] {
      const bool rebuilt = world.stored().select<turn_row>("").at(0).restart_safe;
      rebuilt_turns += rebuilt ? 1 : 0;
      EXPECT_EQ(chat.tools.effects["write"] + chat.tools.effects["fire"], 0);
      if (answers(world) == 1) EXPECT_EQ(chat.tools.effects["post"], rebuilt ? 0 : 1);
    });
  });
  EXPECT_GT(rebuilt_turns, 0);
}

TEST(simulated_code_mode, a_worker_ends_when_only_its_session_actor_dies) {
  for (int steps = 0; steps < 150; ++steps) {
    SCOPED_TRACE(steps);
    simulator world{simulation_seed() + steps};
    const chat_world chat{world};
    world.add<simulated_scripts>();
    chat.client.say("one", {.steps = {{script_call("look write yield")}}}).may.notice = true;
    world.run_until([left = steps]() mutable { return left-- == 0; });
    world.kill_an_actor();
    world.finish();
  }
}

TEST(simulated_code_mode, a_scripts_command_is_asked_about_once_wherever_the_gateway_dies) {
  for (const auto decision : {approval_decision::allow_once, approval_decision::deny})
    explore_crashes([&](simulator& world) {
      const chat_world chat{world};
      world.add<simulated_scripts>();
      world.configure(
          [](policy& config) { config.agents[config.default_agent].exec.ask = exec_ask::always; });
      chat.client.approves = decision;
      chat.client.say("one", {.steps = {{script_call("look exec")}}}).may.notice = true;
      world.add<final_check>([&world, chat, decision] {
        const auto lines = [&](const char* event) {
          return std::ssize(world.stored().select<journal_row>("WHERE event = ?", event));
        };
        EXPECT_EQ(lines("approval_asked"), lines("approval_resolved")) << "a question was withdrawn";
        if (decision == approval_decision::deny) {
          EXPECT_EQ(chat.tools.effects["exec"], 0);
          EXPECT_EQ(answers(world), 1);
        } else {
          EXPECT_EQ(lines("approval_asked"), 1);
          if (answers(world) == 1) EXPECT_EQ(chat.tools.effects["exec"], 1);
        }
      });
    });
}

} // namespace
} // namespace holdfast
