#include <gtest/gtest.h>

#include "test/simulation/client.hpp"
#include "test/simulation/scenarios.hpp"

namespace holdfast {
namespace {

void require_approval(simulator& world) {
  world.configure([](policy& config) { config.agents[config.default_agent].exec.ask = exec_ask::always; });
}

TEST(simulated_tool_calls, each_effect_class_is_settled_at_every_crash_point) {
  for (const std::string tool : {"look", "post", "write", "exec", "fire"}) {
    SCOPED_TRACE(tool);
    explore_crashes([&](simulator& world) {
      const chat_world chat{world};
      chat.client.say("one", {.steps = {{marked_call(tool, "a")}}}).may.notice = tool == "fire";
      chat.client.say("next").send_at = 1min;
    });
  }
}

TEST(simulated_tool_calls, parallel_calls_keep_their_results_and_stay_paired) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.client.say("one",
                    {.steps = {{marked_call("exec", "a"), marked_call("look", "b"), marked_call("post", "c"),
                                marked_call("write", "d"), planned_call{"no_such_tool", {}}}}});
  });
}

TEST(simulated_tool_calls, an_approved_command_runs_once) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    require_approval(world);
    chat.client.say("one", {.steps = {{marked_call("exec", "a")}}});
  });
}

TEST(simulated_tool_calls, a_denied_or_expired_command_never_runs) {
  for (const auto decision : {std::optional{approval_decision::deny}, std::optional<approval_decision>{}}) {
    explore_crashes([&](simulator& world) {
      const chat_world chat{world};
      require_approval(world);
      chat.client.approves = decision;
      chat.client.say("one", {.steps = {{marked_call("exec", "a")}}}).may.notice = !decision;
      world.add<final_check>([&world, chat, decision] {
        EXPECT_EQ(chat.tools.effects["a"], 0);
        EXPECT_EQ(count_entries(history_of(world, main_key), provenance::notice, "expired"),
                  decision ? 0 : 1);
      });
    });
  }
}

TEST(simulated_tool_calls, an_approval_stays_pending_through_any_number_of_boots) {
  simulator world{simulation_seed()};
  const chat_world chat{world};
  require_approval(world);
  chat.client.approval_delay = 1min;
  chat.client.say("one", {.steps = {{marked_call("exec", "a")}}});
  for (int boot = 1; boot <= 6; ++boot) {
    world.run_until([&] { return world.elapsed() >= boot * 2s; });
    world.after(2s, [] {});
    world.crash();
  }
  world.finish();
  EXPECT_EQ(count_entries(history_of(world, main_key), provenance::model, answer_text("one")), 1);
}

TEST(simulated_tasks, a_background_command_wakes_its_session_once) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.client.say("one", {.steps = {{background_command("a")}}});
    world.add<final_check>([&world, chat] {
      const auto tasks = world.stored().select<task_row>("");
      ASSERT_EQ(tasks.size(), 1U);
      EXPECT_EQ(tasks[0].status, chat.tools.lost_a_command ? task_status::lost : task_status::succeeded);
      if (tasks[0].missing_since) EXPECT_GE(*tasks[0].ended_at - *tasks[0].missing_since, 5min);
    });
  });
}

TEST(simulated_subagents, a_child_is_spawned_once_and_its_parent_is_told_once) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.model.plans["child"] = {.steps = {{marked_call("post", "a")}}};
    chat.client.say("one", {.steps = {{spawn("child")}}});
    world.add<final_check>([&world] {
      EXPECT_EQ(count_entries(history_of(world, main_key), provenance::announcement, answer_text("child")),
                1);
    });
  });
}

TEST(simulated_subagents, a_child_reports_only_after_its_own_child) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.model.plans["child"] = {.steps = {{spawn("grandchild")}}};
    chat.client.say("one", {.steps = {{spawn("child")}}});
    world.add<final_check>([&world] {
      const auto tasks = world.stored().select<task_row>("ORDER BY id");
      ASSERT_EQ(tasks.size(), 2U);
      EXPECT_EQ(tasks[0].output, answer_text("child") + "\n\nnoted");
      EXPECT_EQ(tasks[1].output, answer_text("grandchild"));
    });
  });
}

/// Sends the job "extra" to a subagent that has answered, and may abort it, again in each boot until done.
class message_to_subagent : public world_part {
 public:
  message_to_subagent(simulator& world, bool aborts) : world_(world), aborts_(aborts) {}

  void booted() override {
    if (done_) return;
    const auto answered = world_.stored().select<turn_row>(
        "WHERE outcome IS NOT NULL AND session IN (SELECT key FROM sessions WHERE depth = 1)");
    if (answered.empty()) return world_.in_process(100ms, [this] { booted(); });
    const auto child = answered.front().session.value;
    world_.gateway().request<session_protocol>(
        child,
        submit{.run = {"extra"},
               .blocks = {text_block{job_text("extra")}},
               .claim = {.source = turn_source::client}},
        world_.boundary<result<admission>>([this, child](const result<admission>& admitted) {
          EXPECT_TRUE(admitted);
          done_ = !aborts_;
          if (aborts_) abort_in(child);
        }));
  }
  bool is_finished() override { return done_; }

 private:
  void abort_in(const std::string& child) {
    world_.gateway().request<session_protocol>(
        child, abort_runs{run_id{"extra"}},
        world_.boundary<result<std::vector<run_id>>>([this](const auto&) { done_ = true; }));
  }

  simulator& world_;
  bool aborts_;
  bool done_{};
};

TEST(simulated_subagents, one_that_gets_a_message_while_it_waits_still_reports_once) {
  for (const bool aborts : {false, true})
    explore_crashes([aborts](simulator& world) {
      const chat_world chat{world};
      chat.model.plans["child"] = {.steps = {{spawn("early")}}};
      chat.model.plans["early"] = {.thinking = 2s};
      chat.model.plans["extra"] = {.steps = {{spawn("late")}}};
      chat.model.plans["late"] = {.thinking = 10s};
      chat.client.say("one", {.steps = {{spawn("child")}}});
      world.add<message_to_subagent>(aborts);
    });
}

/// A parent that has answered, and a child that is waiting for the model.
struct slow_child {
  simulator world{simulation_seed()};
  chat_world chat{world};

  slow_child() {
    chat.model.plans["child"] = {.thinking = 1h};
    chat.client.say("one", {.steps = {{spawn("child")}}});
    world.run_until([&] { return world.elapsed() >= 1s; });
  }
  task_row finish() {
    world.finish();
    return world.stored().select_one<task_row>("").value();
  }
};

TEST(simulated_subagents, a_child_interrupted_days_ago_is_finalized_however_many_boots_followed) {
  slow_child run;
  run.world.crash();
  for (int day = 0; day < 3; ++day) {
    run.world.stall(24h);
    run.world.boot();
    run.world.crash();
  }
  EXPECT_EQ(run.finish().status, task_status::failed);
  EXPECT_EQ(run.chat.model.requests["child"], 1);
}

TEST(simulated_subagents, a_child_that_cannot_recover_is_wedged_for_good) {
  slow_child run;
  for (int attempt = 1; attempt <= 4; ++attempt) {
    run.world.run_until([&] { return run.chat.model.requests["child"] == attempt; });
    run.world.crash();
  }
  const auto task = run.finish();
  EXPECT_EQ(task.status, task_status::failed);
  EXPECT_TRUE(run.world.stored().select_one<session_row>("WHERE key = ?", *task.child)->wedged);
  EXPECT_EQ(run.chat.model.requests["child"], 4);
}

TEST(simulated_subagents, aborting_the_parent_aborts_the_child_and_wakes_nobody) {
  slow_child run;
  run.world.gateway().request<session_protocol>(main_key.value, abort_runs{}, [](const auto&) {});
  EXPECT_EQ(run.finish().status, task_status::cancelled);
  EXPECT_LT(run.world.elapsed(), 5min);
  EXPECT_EQ(run.chat.model.requests[""], 0);
}

/// Gives the main session a command once its turn has ended, again in each boot until that is answered.
template <class Command>
class after_the_turn : public world_part {
 public:
  explicit after_the_turn(simulator& world) : world_(world) {}

  void booted() override {
    if (answered_) return;
    if (world_.stored().select<turn_row>("WHERE outcome IS NOT NULL").empty())
      return world_.in_process(100ms, [this] { booted(); });
    world_.gateway().request<session_protocol>(
        main_key.value, Command{},
        world_.boundary<result<typename Command::response>>([this](const auto&) { answered_ = true; }));
  }
  bool is_finished() override { return answered_; }

 private:
  simulator& world_;
  bool answered_{};
};

TEST(simulated_tasks, an_abort_ends_a_background_command_and_wakes_nobody) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.tools.command_time = 24h;
    chat.client.say("one", {.steps = {{background_command("a")}}});
    world.add<after_the_turn<abort_runs>>();
    world.add<final_check>([&world, chat] {
      EXPECT_EQ(world.stored().select_one<task_row>("").value().status, task_status::cancelled);
      EXPECT_EQ(chat.model.requests[""], 0);
    });
  });
}

TEST(simulated_tasks, a_deleted_session_leaves_nothing_running_and_is_not_revived) {
  explore_crashes([](simulator& world) {
    auto& model = world.add<simulated_model>();
    world.add<simulated_tools>().command_time = 24h;
    model.plans["one"] = {.steps = {{background_command("a")}}};
    // The usual client would miss its conversation.
    struct sender : world_part {
      explicit sender(simulator& outer) : world(outer) {}
      void booted() override {
        world.gateway().request<session_protocol>(
            main_key.value, submit{.run = {"one"}, .blocks = {text_block{job_text("one")}}},
            [](const auto&) {});
      }
      simulator& world;
    };
    world.add<sender>();
    world.add<after_the_turn<delete_session>>();
    world.add<final_check>([&] {
      EXPECT_TRUE(world.stored().select<session_row>("").empty());
      EXPECT_TRUE(world.stored().select<task_row>("").empty());
      EXPECT_EQ(model.requests[""], 0);
    });
  });
}

TEST(simulated_subagents, one_that_fails_takes_its_child_and_its_command_with_it) {
  explore_crashes([](simulator& world) {
    const chat_world chat{world};
    chat.tools.command_time = 24h;
    chat.model.plans["grandchild"] = {.thinking = 24h};
    chat.model.plans["child"] = {.steps = {{spawn("grandchild"), background_command("a")}}, .answer = " "};
    chat.client.say("one", {.steps = {{spawn("child")}}});
    world.add<final_check>([&world] {
      EXPECT_EQ(world.stored().query<task_status>("SELECT status FROM tasks ORDER BY id"),
                (std::vector{task_status::failed, task_status::cancelled, task_status::cancelled}));
    });
  });
}

} // namespace
} // namespace holdfast
