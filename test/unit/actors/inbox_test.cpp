#include <gtest/gtest.h>

#include "actors/inbox/rules.hpp"

namespace holdfast {
namespace {

TEST(inbox, a_refused_message_is_parked_only_when_waiting_cannot_help) {
  using enum inbox_move;
  constexpr auto overloaded = error_code::unavailable;
  const std::pair<refused_message, inbox_move> rows[] = {
      {{.code = overloaded, .refusals = 7}, try_again},
      {{.code = overloaded, .refusals = 8}, park},
      {{.code = overloaded, .refusals = 8, .store_is_failing = true}, try_again},
      {{.code = overloaded, .refusals = 8, .sender_retries = true}, hand_back},
      {{.code = error_code::invalid, .refusals = 1, .sender_retries = true}, park},
      {{.code = error_code::restarting, .refusals = 8}, stop_receiving}};
  for (const auto& row : rows) EXPECT_EQ(after_refusal(row.first), row.second) << &row - rows;
}

TEST(inbox, a_file_is_tried_three_times_unless_it_can_never_be_taken) {
  EXPECT_EQ(after_failed_download(error_code::unavailable, 2), inbox_move::try_again);
  EXPECT_EQ(after_failed_download(error_code::unavailable, 3), inbox_move::park);
  EXPECT_EQ(after_failed_download(error_code::invalid, 1), inbox_move::park);
}

TEST(inbox, a_history_is_given_up_only_when_the_provider_refuses_it) {
  EXPECT_EQ(wait_before_rereading({.failures = 1}), 1s);
  EXPECT_EQ(wait_before_rereading({.failures = 3}), 4s);
  EXPECT_EQ(wait_before_rereading({.failures = 1000}), 256s);
  EXPECT_EQ(wait_before_rereading({.refused = true, .failures = 1}), std::nullopt);
}

TEST(inbox, waits_double_up_to_four_seconds) {
  EXPECT_EQ(wait_after(0), 250ms);
  EXPECT_EQ(wait_after(2), 500ms);
  EXPECT_EQ(wait_after(1000), 4s);
  EXPECT_EQ(longest_wait(), 4s);
}

TEST(inbox, what_came_before_a_restore_is_not_trusted) {
  constexpr wall_time noon{1'000'000h};
  const restore_row restore{.boot = {9}, .copied_at = noon - 1h, .restored_at = noon};
  EXPECT_TRUE(may_have_been_answered(restore, noon - 1s));
  EXPECT_FALSE(may_have_been_answered(restore, noon + 1s));
  EXPECT_FALSE(may_have_been_answered({}, noon - 1s));

  EXPECT_FALSE(is_safe_to_resume_from(restore, noon - 1h, false));
  EXPECT_TRUE(is_safe_to_resume_from(restore, noon - 1h, true));
  EXPECT_TRUE(is_safe_to_resume_from(restore, noon + 1s, false));
}

} // namespace
} // namespace holdfast
