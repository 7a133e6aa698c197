#include "test/simulation/chat.hpp"

#include <gmock/gmock.h>

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct channel_world {
  channel_world(simulator& all, settling kind)
      : world(all), inside(all), chat(all.add<simulated_chat>(inside.model, kind)) {}

  void at_the_end(const std::function<void(const channel_world&)>& check) const {
    world.add<final_check>([self = *this, check] { check(self); });
  }
  std::vector<entry> mirrors() const {
    auto history = history_of(world, chat.session());
    std::erase_if(history, [](const entry& item) { return item.source != provenance::mirror; });
    return history;
  }
  turn_outcome outcome_of(const std::string& job) const {
    return world.stored().select_one<turn_row>("WHERE run = ?", job).value().outcome.value();
  }

  simulator& world;
  chat_world inside;
  simulated_chat& chat;
};

planned_call send(const std::string& text, json::object more = {}) {
  more.insert({{"action", "send"}, {"message", text}});
  return {"message", std::move(more)};
}

class simulated_channel : public testing::TestWithParam<settling> {
 protected:
  static void explore(const std::function<void(const channel_world&)>& set_up) {
    explore_crashes([&](simulator& world) { set_up(channel_world{world, GetParam()}); });
  }
  static bool is_keyed() { return GetParam() == settling::same_key; }

  /// The turn sent its reply once and has the receipt, or else it failed closed with one notice.
  static void expect_settled(const channel_world& run, const std::string& job, const std::string& reply) {
    const bool answered = run.outcome_of(job) == turn_outcome::answered;
    const auto mirrors = run.mirrors();
    const auto is_its_receipt = [&](const entry& item) {
      return item.receipt->terminal && item.receipt->source_message == "m-" + job &&
             text_of(item.blocks) == reply;
    };
    EXPECT_EQ(std::ranges::count_if(mirrors, is_its_receipt), answered ? 1 : 0);
    EXPECT_LE(run.chat.count(reply), 1);
    if (answered) {
      EXPECT_EQ(run.chat.count(reply), 1);
      return;
    }
    EXPECT_EQ(run.outcome_of(job), turn_outcome::failed_closed);
    EXPECT_FALSE(is_keyed()) << "a keyed send can always be settled";
    if (GetParam() == settling::read_back)
      EXPECT_EQ(run.chat.count(reply), 0) << "it could have been read back";
    // Two crashes can cut off both tries of the notice.
    if (run.world.crashes() < 2) EXPECT_EQ(run.chat.notices().size(), 1U);
  }
};

INSTANTIATE_TEST_SUITE_P(settled_by, simulated_channel,
                         testing::Values(settling::none, settling::same_key, settling::read_back),
                         [](const auto& test) { return std::string{name_of(test.param)}; });

TEST_P(simulated_channel, chunks_arrive_once_and_in_order_or_a_notice_says_which_may_not_have) {
  explore([](const channel_world& run) {
    run.chat.say("one", {.answer = "1|2|3"});
    run.chat.say("two", {.answer = "4"});
    run.at_the_end([](const channel_world& end) {
      std::string arrived;
      for (const auto& post : end.chat.posts)
        if (post.body.size() == 1) arrived += post.body;
      EXPECT_EQ(std::ranges::adjacent_find(arrived, std::greater_equal{}), arrived.end()) << arrived;
      EXPECT_GE(std::ssize(arrived), is_keyed() ? 4 : 4 - end.world.crashes());
      const auto notices = end.chat.notices();
      EXPECT_LE(std::ssize(notices), is_keyed() ? 0 : end.world.crashes());
      if (arrived.size() < 4) EXPECT_THAT(notices, Not(IsEmpty()));
      if (arrived.size() == 4 && GetParam() == settling::read_back) EXPECT_THAT(notices, IsEmpty());
      if (arrived == "134" && end.world.crashes() == 1)
        EXPECT_THAT(notices, ElementsAre(HasSubstr("part 2 of 3")));
    });
  });
}

TEST_P(simulated_channel, text_before_a_call_arrives_once_and_before_the_answer) {
  explore([](const channel_world& run) {
    run.chat.say("one", {.steps = {{marked_call("look", "a")}}, .answer = "2", .interim_text = "1"});
    run.at_the_end([](const channel_world& end) {
      std::string arrived;
      for (const auto& post : end.chat.posts)
        if (post.body.size() == 1) arrived += post.body;
      EXPECT_TRUE(std::string_view{"12"}.contains(arrived)) << arrived;
      if (is_keyed() || end.chat.notices().empty()) EXPECT_EQ(arrived, "12");
    });
  });
}

TEST(simulated_read_back, a_reply_in_doubt_outlasts_a_short_outage_and_gets_a_notice_in_a_long_one) {
  constexpr int endless = 1'000'000;
  for (const int outage : {5, endless}) {
    explore_crashes([&](simulator& world) {
      const channel_world run{world, settling::read_back};
      run.chat.faults = {send_fault::lost_answer};
      run.chat.failing_searches = outage;
      run.chat.say("one", {.answer = "reply"});
      run.at_the_end([outage](const channel_world& end) {
        const bool found = end.chat.count("reply") == 1 && outage != endless;
        // Two crashes can cut off both tries of the notice.
        if (found || end.world.crashes() < 2) EXPECT_EQ(end.chat.notices().size(), found ? 0U : 1U);
      });
    });
  }
}

TEST_P(simulated_channel, a_receipt_completes_the_turn_and_nothing_runs_again) {
  explore([](const channel_world& run) {
    run.chat.say("one", {.steps = {{marked_call("post", "a")}, {send("reply")}}}, reply_mode::message_tool);
    run.inside.model.on_request = [run, delivered_in = 0](const std::string&, const call_model&) mutable {
      EXPECT_TRUE(run.chat.count("reply") == 0 || std::exchange(delivered_in, run.world.boots()) == 0)
          << "the model was asked again after a restart, although the reply had arrived";
    };
    run.at_the_end([](const channel_world& end) {
      expect_settled(end, "one", "reply");
      EXPECT_EQ(end.inside.tools.effects["a"], 1);
      EXPECT_EQ(end.chat.count(answer_text("one")), 0) << "only the tool's sends are visible";
    });
  });
}

TEST_P(simulated_channel, the_intent_is_on_disk_before_the_send_leaves) {
  simulator world{simulation_seed()};
  const channel_world run{world, GetParam()};
  run.chat.say("one", {.steps = {{send("reply")}}}, reply_mode::message_tool);
  ASSERT_TRUE(world.run_until([&] { return run.chat.count("reply") == 1; }));
  world.crash(crash_kind::power_loss);
  world.boot();
  const auto intent = world.stored().select_one<call_row>("WHERE stage = 'delegated'").value();
  EXPECT_EQ(intent.session, run.chat.session());
  EXPECT_EQ(intent.run.value, "one");
  world.finish();
  EXPECT_EQ(run.outcome_of("one"),
            GetParam() == settling::none ? turn_outcome::failed_closed : turn_outcome::answered);
  EXPECT_EQ(run.inside.model.requests["one"], 1);
}

TEST_P(simulated_channel, neither_progress_nor_an_earlier_receipt_completes_a_turn) {
  explore([](const channel_world& run) {
    run.chat.say("one", {.steps = {{send("first")}}}, reply_mode::message_tool);
    run.chat.say("two", {.steps = {{send("working", {{"final", false}})}, {send("second")}}},
                 reply_mode::message_tool);
    run.at_the_end([](const channel_world& end) {
      expect_settled(end, "one", "first");
      expect_settled(end, "two", "second");
      EXPECT_LE(end.chat.count("working"), 1);
      std::set<call_id> receipts;
      for (const auto& mirror : end.mirrors()) EXPECT_TRUE(receipts.insert(mirror.receipt->call).second);
    });
  });
}

TEST_P(simulated_channel, a_confirmed_failure_leaves_no_receipt_and_the_turn_goes_on) {
  explore([](const channel_world& run) {
    run.chat.faults = {send_fault::refused};
    run.chat.unacceptable = "rude";
    run.chat.say("one", {.steps = {{send("rude")}, {send("polite")}}}, reply_mode::message_tool);
    run.at_the_end([](const channel_world& end) {
      EXPECT_EQ(end.chat.count("rude"), 0);
      EXPECT_EQ(count_entries(end.mirrors(), provenance::mirror, "rude"), 0);
      EXPECT_LE(end.chat.count("polite"), 1);
      if (end.world.crashes() == 0) EXPECT_EQ(end.chat.count("polite"), 1);
    });
  });
}

TEST_P(simulated_channel, a_lost_answer_is_settled_where_it_can_be_and_otherwise_fails_closed) {
  explore([](const channel_world& run) {
    run.chat.faults = {send_fault::lost_answer};
    run.chat.say("one", {.steps = {{send("reply")}}}, reply_mode::message_tool);
    run.at_the_end([](const channel_world& end) {
      expect_settled(end, "one", "reply");
      if (GetParam() == settling::none) EXPECT_EQ(end.outcome_of("one"), turn_outcome::failed_closed);
    });
  });
}

TEST_P(simulated_channel, a_resumed_turn_keeps_its_claim_and_its_restriction) {
  explore([](const channel_world& run) {
    run.chat.say("one",
                 {.steps = {{send("psst", {{"threadId", "other"}}), send("psst", {{"target", "hall"}})},
                            {send("reply")}}},
                 reply_mode::message_tool);
    run.inside.model.on_request = [home = run.chat.home](const std::string&, const call_model& request) {
      EXPECT_EQ(request.claim.mode, reply_mode::message_tool);
      EXPECT_EQ(request.claim.route, home);
      EXPECT_EQ(request.claim.requester, "ada");
    };
    run.at_the_end([](const channel_world& end) {
      expect_settled(end, "one", "reply");
      EXPECT_EQ(end.chat.count("psst"), 0);
    });
  });
}

TEST_P(simulated_channel, a_turn_without_a_channels_claim_or_its_channel_fails_closed) {
  for (const bool channel_removed : {false, true}) {
    simulator world{simulation_seed()};
    const channel_world run{world, GetParam()};
    auto& input = run.chat.say("one", {.steps = {{send("reply")}}}, reply_mode::message_tool);
    if (!channel_removed) input.claim.source = turn_source::plugin;
    ASSERT_TRUE(world.run_until([&] { return run.inside.model.requests["one"] == 1; }));
    world.crash();
    if (channel_removed) world.configure([](policy& config) { config.channels.clear(); });
    world.run_until([&, point = world.crash_points() + 3] { return world.crash_points() >= point; });
    world.crash();
    world.finish();
    EXPECT_EQ(run.outcome_of("one"), turn_outcome::failed_closed);
    EXPECT_EQ(run.chat.count("reply"), 0);
    EXPECT_EQ(run.chat.notices().size(), 1U);
  }
}

TEST_P(simulated_channel, replies_outwait_a_provider_that_is_down_through_ten_boots) {
  simulator world{simulation_seed()};
  const channel_world run{world, GetParam()};
  run.chat.down_until = 1h;
  for (const std::string job : {"1", "2", "3", "4", "5"}) run.chat.say(job, {.answer = job});
  run.chat.say("6", {.steps = {{send("6")}}}, reply_mode::message_tool);
  for (int boot = 1; boot <= 10; ++boot) {
    world.after(boot * 10s - world.elapsed(), [] {});
    world.run_until([&] { return world.elapsed() >= boot * 10s; });
    if (boot % 2 == 0) {
      world.crash();
      continue;
    }
    world.gateway().stop({.restart = true}, [](const auto&) {});
    world.run_until([&] { return world.boots() > boot; });
    EXPECT_EQ(world.elapsed(), boot * 10s) << "the drain waited for a channel that is down";
  }
  world.finish();
  std::string arrived;
  for (const auto& post : run.chat.posts) arrived += post.body;
  EXPECT_EQ(arrived, "123456");
}

TEST_P(simulated_channel, a_clean_restart_at_any_moment_leaves_nothing_unknown) {
  for (int point = 1;; ++point) {
    simulator world{simulation_seed()};
    const channel_world run{world, GetParam()};
    run.chat.say("one", {.answer = "1|2"});
    run.chat.say("two", {.steps = {{send("3")}}}, reply_mode::message_tool);
    if (!world.run_until([&] { return world.crash_points() >= point; })) break;
    world.gateway().stop({.restart = true, .budget = point % 2 == 0 ? 0ms : 5min}, [](const auto&) {});
    world.finish();
    std::string arrived;
    for (const auto& post : run.chat.posts) arrived += post.body;
    ASSERT_EQ(arrived, "123") << "after " << point << " crash points";
  }
}

} // namespace
} // namespace holdfast
