#include "app/ui/sign_in_codes.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

constexpr steady_time start{};

TEST(sign_in_codes, work_once_and_only_in_time) {
  sign_in_codes codes;
  const auto first = codes.issue(start);
  const auto second = codes.issue(start);
  EXPECT_FALSE(codes.redeem("", start));
  EXPECT_FALSE(codes.redeem(first.substr(1), start));
  EXPECT_TRUE(codes.redeem(first, start + sign_in_codes::lifetime - 1ms));
  EXPECT_FALSE(codes.redeem(first, start));
  EXPECT_FALSE(codes.redeem(second, start + sign_in_codes::lifetime));
}

TEST(sign_in_codes, the_oldest_gives_way) {
  sign_in_codes codes;
  const auto oldest = codes.issue(start);
  const auto next = codes.issue(start);
  for (std::size_t count = 2; count <= sign_in_codes::capacity; ++count) codes.issue(start);
  EXPECT_FALSE(codes.redeem(oldest, start));
  EXPECT_TRUE(codes.redeem(next, start));
}

TEST(sign_in_codes, a_link_keeps_the_gateways_security_and_path) {
  EXPECT_EQ(sign_in_link("ws://127.0.0.1:1", "c"), "http://127.0.0.1:1/#code=c");
  EXPECT_EQ(sign_in_link("wss://example.org/agent/", "c"), "https://example.org/agent/#code=c");
}

} // namespace
} // namespace holdfast
