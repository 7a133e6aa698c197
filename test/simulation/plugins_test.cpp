#include <gmock/gmock.h>

#include "test/kit/plugins.hpp"
#include "test/simulation/scenarios.hpp"

namespace holdfast {
namespace {

using testing::HasSubstr;

/// The usual world, and what its plugins did in it over all boots.
struct plugin_world : world_part {
  explicit plugin_world(simulator& simulated)
      : world(simulated), chat(world), plugins(world.add<simulated_plugins>()) {}

  void went_down(bool /*with_machine*/) override {
    if (after_crash) after_crash();
  }
  void check() override {
    if (at_end) at_end();
  }

  turn_row turn(const std::string& run) const {
    return world.stored().select<turn_row>("WHERE run = ?", run).at(0);
  }
  int notices() const { return count_entries(history_of(world, main_key), provenance::notice, ""); }
  std::string tool_results() const {
    std::string all;
    for (const auto& item : history_of(world, main_key))
      if (item.role == speaker::tool) all += std::get<tool_result_block>(item.blocks.front()).text;
    return all;
  }

  /// A hook that takes a moment, so that a crash can fall inside it.
  void add_hook(const std::string& name, const reply_verdict& verdict) {
    plugins.load(name, [this, name, verdict](plugin& self) {
      self.before_agent_reply = [this, &self, name, verdict](const incoming_turn&,
                                                             const reply<reply_verdict>& respond) {
        ++calls[name];
        world.cross_boundary();
        self.gateway.send(wait_for{5ms}, [=](const result<done>&) { respond(verdict); });
      };
    });
  }

  simulator& world;
  chat_world chat;
  simulated_plugins& plugins;
  std::map<std::string, int> calls;
  std::function<void()> after_crash;
  std::function<void()> at_end;
};

plugin_world& with_plugins(simulator& world) {
  return world.add<plugin_world>();
}

TEST(simulated_hooks, a_hook_is_never_called_twice_and_a_handled_turn_never_reaches_the_model) {
  for (const auto& reply : {std::optional{answer_text("one")}, std::optional<std::string>{}}) {
    std::set<turn_outcome> outcomes;
    explore_crashes([&](simulator& world) {
      auto& w = with_plugins(world);
      w.add_hook("a", {});
      w.add_hook("b", {true, reply});
      w.add_hook("c", {});
      w.chat.client.say("one").may = {.notice = true, .no_answer = !reply};
      w.at_end = [&] {
        EXPECT_LE(w.calls["a"], 1);
        EXPECT_LE(w.calls["b"], w.calls["a"]);
        EXPECT_EQ(w.calls["c"] + w.chat.model.requests["one"], 0);
        const auto turn = w.turn("one");
        EXPECT_EQ(turn.outcome == turn_outcome::failed_closed, turn.hook == hook_phase::calling);
        outcomes.insert(*turn.outcome);
      };
    });
    EXPECT_EQ(outcomes,
              (std::set{turn_outcome::failed_closed, reply ? turn_outcome::answered : turn_outcome::silent}));
  }
}

TEST(simulated_hooks, a_turn_that_a_hook_passed_resumes_only_once_no_hook_is_active) {
  for (const bool removed : {false, true}) {
    int resumed = 0;
    explore_crashes([&](simulator& world) {
      auto& w = with_plugins(world);
      w.add_hook("a", {});
      if (removed) w.after_crash = [&] { w.plugins.unload("a"); };
      w.chat.client.say("one").may.notice = true;
      w.at_end = [&] {
        const auto turn = w.turn("one");
        EXPECT_LE(w.calls["a"], 1);
        if (turn.hook == hook_phase::calling) EXPECT_EQ(w.chat.model.requests["one"], 0);
        if (removed) EXPECT_EQ(w.notices(), turn.hook == hook_phase::calling ? 1 : 0);
        if (turn.hook && turn.attempts > 0) ++resumed;
      };
    });
    EXPECT_EQ(resumed > 0, removed);
  }
}

TEST(simulated_hooks, a_hook_that_came_after_the_crash_stops_only_a_turn_without_a_source) {
  for (const auto source : {turn_source::unknown, turn_source::client}) {
    int stopped = 0;
    explore_crashes([&](simulator& world) {
      auto& w = with_plugins(world);
      w.after_crash = [&] { w.add_hook("a", {}); };
      auto& message = w.chat.client.say("one");
      message.claim.source = source;
      message.may.notice = true;
      w.at_end = [&] {
        if (!w.turn("one").hook) stopped += w.notices();
      };
    });
    EXPECT_EQ(stopped > 0, source == turn_source::unknown);
  }
}

TEST(simulated_plugins, each_effect_class_takes_effect_once_wherever_the_gateway_crashes) {
  using enum effect_class;
  for (const auto effect : {opaque, keyed, checkable}) {
    explore_crashes([&](simulator& world) {
      auto& w = with_plugins(world);
      w.plugins.load("p", [&](plugin& self) {
        self.tools.push_back({.name = "act", .effect = effect, .run = [&](const tool_use& use) {
                                auto& count = w.chat.tools.effects["a"];
                                const bool known_key = w.calls[fmt::format("{}", use.call.id)]++ > 0;
                                if (effect == keyed ? !known_key : !use.look_first || count == 0) ++count;
                                world.cross_boundary();
                                return std::string{"done"};
                              }});
      });
      w.chat.client.say("one", {.steps = {{marked_call("act", "a")}}}).may.notice = effect == opaque;
    });
  }
}

/// Each way to give no answer.
template <class Question>
std::vector<handler<Question>> breakdowns() {
  using answer = reply<typename Question::response>;
  return {[](const Question&, const answer&) { throw std::runtime_error("a secret"); },
          [](const Question&, const answer&) { throw 1; }, // NOLINT(bugprone-std-exception-baseclass)
          [](const Question&, const answer&) {},
          [](const Question&, const answer& respond) { respond(failure(error_code::restarting, "later")); },
          [held = answer{}](const Question&, const answer& respond) mutable { held = respond; }};
}

TEST(simulated_plugins, a_tool_that_breaks_has_an_unknown_outcome_unless_it_is_replay_safe) {
  for (const auto& broken : breakdowns<tool_use>())
    for (const auto effect : {effect_class::opaque, effect_class::keyed, effect_class::replay_safe}) {
      simulator world{simulation_seed()};
      auto& w = with_plugins(world);
      w.plugins.load(
          "p", [&](plugin& self) { self.tools.push_back({.name = "act", .effect = effect, .run = broken}); });
      w.chat.client.say("one", {.steps = {{{"act", {}}}}}).may.notice = true;
      w.chat.client.say("next");
      world.finish();
      EXPECT_EQ(w.notices(), effect == effect_class::replay_safe ? 0 : 1);
      EXPECT_THAT(w.tool_results(), testing::Not(HasSubstr("a secret")));
    }
}

TEST(simulated_plugins, a_guard_that_breaks_lets_nothing_run_wherever_the_gateway_crashes) {
  for (const auto& broken : breakdowns<pending_tool_call>())
    explore_crashes([&](simulator& world) {
      auto& w = with_plugins(world);
      w.plugins.load("p", [&](plugin& self) { self.before_tool_call = broken; });
      // An argument of another name than the client's oracle looks for: this turn is answered without its
      // effect.
      w.chat.client.say("one", {.steps = {{{"fire", {}}}}});
      w.at_end = [&] {
        EXPECT_THAT(w.tool_results(), HasSubstr("The call was not run, because the plugin p"));
        EXPECT_TRUE(w.chat.tools.effects.empty());
      };
    });
}

TEST(simulated_plugins, a_guard_stays_closed_while_its_plugin_cannot_be_restarted) {
  simulator world{simulation_seed()};
  auto& w = with_plugins(world);
  w.plugins.load("p", [&](plugin& self) {
    if (w.calls["set-up"]++ > 0) throw std::runtime_error("no more");
    self.service.start = [] { throw std::runtime_error("broken"); };
    self.before_tool_call = [](const pending_tool_call&) { return tool_verdict{}; };
  });
  w.chat.client.say("one", {.steps = {{{"fire", {}}}}});
  world.finish();
  EXPECT_THAT(w.tool_results(), HasSubstr("not run, because the plugin p is being restarted"));
  EXPECT_GT(w.plugins.restarts("p"), 3);
}

TEST(simulated_plugins, a_result_is_withheld_if_its_reviewer_breaks) {
  for (const auto& broken : breakdowns<finished_tool_call>()) {
    simulator world{simulation_seed()};
    auto& w = with_plugins(world);
    w.plugins.load("p", [&](plugin& self) { self.after_tool_call = broken; });
    w.chat.client.say("one", {.steps = {{marked_call("fire", "a")}}});
    world.finish();
    EXPECT_THAT(w.tool_results(), testing::StartsWith("The call ran, but its result is withheld"));
  }
}

TEST(simulated_plugins, a_reply_hook_that_breaks_fails_its_turn_closed) {
  for (const auto& broken : breakdowns<incoming_turn>()) {
    simulator world{simulation_seed()};
    auto& w = with_plugins(world);
    w.plugins.load("p", [&](plugin& self) { self.before_agent_reply = broken; });
    w.chat.client.say("one").may.notice = true;
    world.finish();
    EXPECT_EQ(w.notices(), 1);
    EXPECT_EQ(w.chat.model.requests["one"], 0);
  }
}

TEST(simulated_plugins, guarded_and_reviewed_calls_are_as_durable_as_plain_ones) {
  explore_crashes([](simulator& world) {
    auto& w = with_plugins(world);
    w.plugins.load("p", [](plugin& self) {
      self.before_tool_call = [](const pending_tool_call&) { return tool_verdict{}; };
      self.after_tool_call = [](const finished_tool_call&) { return tool_outcome{"[seen]"}; };
    });
    w.chat.client.say("one", {.steps = {{marked_call("write", "a"), marked_call("post", "b")}}});
    w.at_end = [&] { EXPECT_EQ(w.tool_results(), "[seen][seen]"); };
  });
}

TEST(simulated_plugins, an_owner_decides_what_becomes_of_its_interrupted_turn) {
  using enum turn_outcome;
  const struct {
    std::optional<owner_choice> choice;
    turn_outcome outcome;
  } rows[] = {{owner_choice::resume, answered},
              {owner_choice::silence, silent},
              {owner_choice::fail_closed, failed_closed},
              {std::nullopt, failed_closed}};
  for (const auto& row : rows) {
    int interrupted = 0;
    explore_crashes([&](simulator& world) {
      auto& w = with_plugins(world);
      w.plugins.load("p", [&](plugin& self) {
        self.owner = {main_key.value, [&](const interrupted_turn&) { return row.choice.value(); }};
      });
      w.chat.client.say("one").may = {true, true};
      w.at_end = [&] {
        const bool handed_over = !world.stored().select<journal_row>("WHERE event = 'handed_over'").empty();
        EXPECT_EQ(w.turn("one").outcome, handed_over ? row.outcome : answered);
        interrupted += handed_over ? 1 : 0;
      };
    });
    EXPECT_GT(interrupted, 0);
  }
}

TEST(simulated_plugins, a_submitted_turn_runs_once_and_its_answer_reaches_the_plugin_in_any_boot) {
  struct asker : world_part {
    explicit asker(simulator& /*world*/) {}
    void went_down(bool /*with_machine*/) override { answer.clear(); }
    bool is_finished() override { return !answer.empty(); }
    std::string answer;
  };
  explore_crashes([](simulator& world) {
    auto& w = with_plugins(world);
    auto& state = world.add<asker>();
    w.plugins.load("p", [&](plugin& self) {
      self.service.start = [&] {
        self.gateway.send(
            submit_turn{"main", job_text("one"), "key"}, [&](const result<turn_accepted>& turn) {
              self.gateway.send(await_turn{turn.value().run},
                                [&](const result<run_ended>& end) { state.answer = end.value().text; });
            });
      };
    });
    w.at_end = [&] {
      EXPECT_EQ(state.answer, answer_text("one"));
      EXPECT_EQ(count_entries(history_of(world, main_key), provenance::input, ""), 1);
      EXPECT_EQ(w.plugins.restarts("p"), 0);
    };
  });
}

TEST(simulated_plugins, a_provider_answers_wherever_the_gateway_crashes) {
  explore_crashes([](simulator& world) {
    auto& w = with_plugins(world);
    w.plugins.load("p", [](plugin& self) {
      self.providers.push_back({.name = "own", .answer = [](const model_question& question) {
                                  return model_answer{{text_block{answer_text(question.model)}}};
                                }});
    });
    w.chat.client.say("one").options.model = "own/one";
    w.at_end = [&] { EXPECT_EQ(w.chat.model.requests["one"], 0); };
  });
}

TEST(simulated_plugins, the_breaker_holds_a_service_back_but_no_hook) {
  simulator world{simulation_seed()};
  auto& w = with_plugins(world);
  w.add_hook("hook", {true, answer_text("one")});
  w.plugins.load("p", [&](plugin& self) { self.service.start = [&] { ++w.calls["service"]; }; });
  for (int crash = 0; crash < 3; ++crash) {
    world.boot();
    world.crash();
  }
  w.chat.client.say("one");
  world.finish();
  EXPECT_EQ(w.calls["hook"], 1);
  EXPECT_EQ(w.calls["service"], 0);
  world.stall(5min);
  world.finish();
  EXPECT_EQ(w.calls["service"], 1);
}

TEST(simulated_plugins, a_send_that_broke_is_in_doubt_and_the_one_behind_it_still_goes) {
  simulator world{simulation_seed()};
  auto& w = with_plugins(world);
  w.plugins.load("p", [](plugin& self) {
    self.channel = {{}, [](const channel_request& request) {
                      const auto& send = std::get<send_chunk>(request);
                      if (send.chunk.body == "bad") throw std::runtime_error("broken");
                      send.respond(send_verdict{send_result::sent});
                    }};
  });
  world.boot();
  std::map<std::string, bool> confirmed;
  for (const std::string body : {"bad", "good"})
    w.plugins.send_to_channel("p",
                              send_chunk{{.body = body}, reply<send_verdict>{[&, body](const auto& verdict) {
                                           confirmed[body] = verdict.has_value();
                                         }}});
  world.finish();
  EXPECT_EQ(confirmed, (std::map<std::string, bool>{{"bad", false}, {"good", true}}));
}

} // namespace
} // namespace holdfast
