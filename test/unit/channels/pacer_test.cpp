#include "app/channels/pacer.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

struct pacing : testing::Test {
  void ask(const std::string& conversation) { turns.add({.route = {"chat", conversation}}, now); }
  std::string cleared() {
    std::string all;
    while (const auto request = turns.take(now)) all += request->route.conversation;
    return all;
  }

  pacer turns{{3, 1s}, {1, 5s}};
  steady_time now{1h};
};

TEST_F(pacing, a_chat_at_its_limit_delays_no_other) {
  ask("a");
  EXPECT_EQ(cleared(), "a");
  for (const auto* conversation : {"a", "a", "b"}) ask(conversation);
  EXPECT_EQ(cleared(), "b");
  EXPECT_EQ(turns.next_due(), now + 5s);
  now += 5s;
  EXPECT_EQ(cleared(), "a");
  EXPECT_FALSE(turns.next_due());
}

TEST_F(pacing, chats_share_the_overall_limit_and_a_pause_in_the_order_of_asking) {
  for (const auto* conversation : {"e", "d", "c", "b", "a"}) ask(conversation);
  EXPECT_EQ(cleared(), "edc");
  turns.pause_until(now + 2s);
  now += 1s;
  EXPECT_EQ(cleared(), "");
  now += 1s;
  EXPECT_EQ(cleared(), "ba");
}

} // namespace
} // namespace holdfast
