#include <random>

#include <gmock/gmock.h>

#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

std::size_t bytes_of(const call_model& request) {
  std::size_t bytes = 0;
  for (const auto& item : request.context) bytes += json::serialize(to_json(item->blocks)).size();
  return bytes;
}

bool is_paired(const call_model& request) {
  std::set<std::string> open;
  for (const auto& item : request.context) {
    for (const auto& part : item->blocks) {
      if (const auto* call = std::get_if<tool_call_block>(&part)) open.insert(call->id);
      if (const auto* result = std::get_if<tool_result_block>(&part); result && open.erase(result->id) == 0)
        return false;
    }
  }
  return open.empty();
}

struct compaction : testing::Test {
  session_rig rig;

  void set_window(std::int64_t tokens) {
    rig.offer({{.name = "read", .effect = effect_class::replay_safe}});
    rig.config.agents.begin()->second.context_window = tokens;
  }
  call_model request() { return rig.acted<call_model>().at(0); }
  void summarize_as_asked() {
    while (request().purpose == model_purpose::summarize) rig.answer("the summary");
  }
  void chat_until_it_compacts() {
    for (rig.say("question"); request().purpose == model_purpose::answer; rig.say("question"))
      rig.answer(std::string(1000, 'a'));
  }
};

TEST_F(compaction, comes_before_the_overflow_survives_a_restart_and_deletes_nothing) {
  set_window(4000);
  chat_until_it_compacts();
  const auto stored = rig.history().size();
  summarize_as_asked();
  const auto live = request();
  EXPECT_EQ(text_of(live.context.front()->blocks), "the summary");
  EXPECT_LT(bytes_of(live), 8000U);
  EXPECT_GT(rig.history().size(), stored);
  rig.restart();
  ASSERT_EQ(rig.state.context.size(), live.context.size());
  EXPECT_EQ(rig.state.context.front()->position, live.context.front()->position);
}

TEST_F(compaction, when_it_fails_the_turn_goes_on_with_what_fits) {
  set_window(4000);
  chat_until_it_compacts();
  rig.feed(model_failed{request().call, "down"});
  EXPECT_EQ(request().purpose, model_purpose::answer);
  EXPECT_LT(bytes_of(request()), 16'000U);
  EXPECT_EQ(text_of(request().context.back()->blocks), "question");
  rig.answer("fine");
  EXPECT_EQ(rig.last_text(), "fine");
}

TEST_F(compaction, four_large_results_that_overflow_are_retried_smaller_paired_and_stored_whole) {
  set_window(1'000'000);
  rig.say("read them");
  rig.answer(std::vector<block>(4, tool_call_block{"", "read"}));
  for (const auto& call : rig.acted<tool_request>())
    rig.feed(tool_finished{call.call.id, std::string(60'000, 'x')});
  const auto first = request();
  rig.feed(model_failed{first.call, "too long", true});
  summarize_as_asked();
  EXPECT_LT(bytes_of(request()), bytes_of(first) * 6 / 10);
  EXPECT_TRUE(is_paired(request()));
  EXPECT_EQ(std::get<tool_result_block>(rig.history().at(5).blocks.at(0)).text.size(), 60'000U);
}

TEST_F(compaction, a_message_that_can_never_fit_ends_in_the_providers_words) {
  set_window(1000);
  rig.say(std::string(100'000, 'x'));
  for (int tries = 0; rig.state.turn; ++tries) {
    ASSERT_LT(tries, 10);
    EXPECT_EQ(text_of(request().context.back()->blocks).size(), 100'000U);
    rig.feed(model_failed{request().call, "The message is too long.", true});
  }
  EXPECT_EQ(rig.last_text(), "The message is too long.");
  rig.say("a short one");
  summarize_as_asked();
  EXPECT_LT(bytes_of(request()), 4000U);
}

TEST_F(compaction, counts_the_fixed_prompt_and_so_leaves_a_tail_that_fits_beside_it) {
  set_window(32'000);
  int summary_count = 0;
  for (int index = 0; index < 60; ++index) {
    for (rig.say("question"); request().purpose == model_purpose::summarize; ++summary_count)
      rig.answer("summary");
    ASSERT_LT(bytes_of(request()) / 4, 32'000U - 24'000U);
    model_finished answer{.call = request().call, .blocks = {text_block{std::string(2000, 'a')}}};
    if (index == 0) answer.request = request_record{.fixed_tokens = 24'000};
    rig.feed(answer);
    rig.restart();
  }
  EXPECT_LE(summary_count, 12);
}

TEST_F(compaction, a_rejection_of_a_long_context_is_worth_one_compaction) {
  set_window(100'000);
  rig.say("short");
  EXPECT_FALSE(request().compacts_on_rejection);
  rig.answer(std::string(20'000, 'a'));
  rig.say("next");
  EXPECT_TRUE(request().compacts_on_rejection);
  rig.feed(model_failed{request().call, "rejected", true});
  summarize_as_asked();
  EXPECT_FALSE(request().compacts_on_rejection);
}

TEST_F(compaction, leaves_rejected_text_out_of_the_summary_request) {
  set_window(100'000);
  rig.say("POISON");
  rig.feed(model_failed{request().call, "rejected"});
  rig.say("harmless");
  const request_record record{.rejected_from_position = 1};
  rig.feed(model_finished{.call = request().call, .blocks = {text_block{"fine"}}, .request = record});
  rig.say("/compact");
  EXPECT_THAT(text_of(request().context.at(0)->blocks),
              testing::AllOf(testing::HasSubstr("harmless"), testing::Not(testing::HasSubstr("POISON"))));
}

TEST_F(compaction, the_command_compacts_once_and_says_so) {
  set_window(100'000);
  rig.say("one");
  rig.answer("first");
  rig.say("/compact");
  rig.answer("the summary");
  EXPECT_EQ(rig.last_text(), "The conversation was compacted.");
  EXPECT_FALSE(rig.state.turn);
}

TEST_F(compaction, never_splits_a_call_from_its_result) {
  std::mt19937 random{7};
  set_window(3000);
  rig.say("start");
  for (int step = 0; step < 300; ++step) {
    ASSERT_TRUE(is_paired(request())) << step;
    ASSERT_LT(bytes_of(request()), 16'000U) << step;
    if (request().purpose == model_purpose::summarize) {
      random() % 5 == 0 ? rig.feed(model_failed{request().call}) : rig.answer("summary");
    } else if (random() % 3 == 0) {
      rig.answer(std::string(1 + random() % 3000, 'a'));
      rig.say("next");
    } else {
      rig.answer(std::vector<block>(1 + random() % 4, tool_call_block{"", "read"}));
      for (const auto& call : rig.acted<tool_request>())
        rig.feed(tool_finished{call.call.id, std::string(random() % 9000, 'x')});
    }
  }
}

} // namespace
} // namespace holdfast
