#include <random>

#include <gtest/gtest.h>

#include "app/cli/output.hpp"
#include "app/conversations/run_feed.hpp"
#include "app/io/crypto.hpp"
#include "app/io/time_text.hpp"
#include "app/server/frames.hpp"
#include "app/server/gatekeeper.hpp"
#include "app/server/growing_messages.hpp"
#include "app/server/input_memory.hpp"
#include "app/server/request_rate.hpp"

namespace holdfast {
namespace {

TEST(crypto, matches_the_published_vectors) {
  EXPECT_EQ(to_hex(sha256("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(to_base64("fooba"), "Zm9vYmE=");
}

TEST(base64, reads_back_any_bytes_and_refuses_what_is_not_base64) {
  std::mt19937 random{1};
  for (std::string bytes; bytes.size() < 200; bytes += static_cast<char>(random()))
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  EXPECT_EQ(from_base64("-_8"), "\xfb\xff");
  EXPECT_EQ(from_base64("Zm9v\r\nYg=="), "foob");
  for (const auto* text : {"A", "Zg==Zg==", "Zm 9v", "Zm9!"})
    EXPECT_EQ(from_base64(text), std::nullopt) << text;
}

TEST(iso_time, reads_what_people_write) {
  for (const auto* text :
       {"2027-01-02T09:30:00Z", "2027-01-02T10:30+01:00", "2027-01-02 09:30", "2027-01-02T09:30:00.000Z"})
    EXPECT_EQ(iso_time(parse_iso_time(text).value()), "2027-01-02T09:30:00.000Z") << text;
  for (const auto* text : {"", "tomorrow", "2027-02-30"}) EXPECT_FALSE(parse_iso_time(text)) << text;
}

TEST(printable, drops_what_steers_a_terminal) {
  EXPECT_EQ(printable("a\x1b[1m\r\u009b\x7f\xff\té€\n"), "a[1m\uFFFD\té€\n");
}

TEST(check_site, takes_any_host_only_off_loopback) {
  EXPECT_TRUE(check_site("[::1]:80", "http://[::1]:80", true, {}));
  EXPECT_TRUE(check_site("LOCALHOST:80", "", true, {}));
  EXPECT_FALSE(check_site("127.0.0.1.example:80", "", true, {}));
  EXPECT_TRUE(check_site("box.lan:80", "http://box.lan:80", false, {}));
  EXPECT_FALSE(check_site("box.lan:80", "http://box.lan:81", false, {}));
  EXPECT_FALSE(check_site("", "null", true, {}));
}

TEST(request_rate, admits_its_rate_for_ever_and_saves_up_one_second_at_most) {
  request_rate rate;
  const auto admitted_at = [&](steady_time now) {
    int count = 0;
    while (rate.admit(now)) ++count;
    return count;
  };
  steady_time now{1h};
  EXPECT_EQ(admitted_at(now), limits::requests_per_second);
  for (int step = 0; step < 30; ++step)
    EXPECT_EQ(admitted_at(now += 100ms), limits::requests_per_second / 10);
  EXPECT_EQ(admitted_at(now + 1h), limits::requests_per_second);
}

TEST(request_rates, keep_addresses_and_token_holders_apart_and_forget_the_rested) {
  const auto one = boost::asio::ip::make_address("127.0.0.1");
  const auto other = boost::asio::ip::make_address("::1");
  const steady_time now{1h};
  request_rates rates;
  for (int count = 0; count < limits::requests_per_second; ++count) ASSERT_TRUE(rates.admit(one, false, now));
  EXPECT_FALSE(rates.admit(one, false, now));
  EXPECT_TRUE(rates.admit(one, true, now));
  EXPECT_TRUE(rates.admit(other, false, now));
  EXPECT_TRUE(rates.admit(one, false, now + 1s));
  EXPECT_EQ(rates.size(), 1U);
}

TEST(input_share, always_has_its_own_bytes_and_gives_back_the_rest) {
  const auto memory = std::make_shared<input_memory>(100U);
  input_share second{memory};
  {
    input_share first{memory};
    EXPECT_TRUE(first.resize(limits::own_input_bytes + 100));
    EXPECT_TRUE(second.resize(limits::own_input_bytes));
    EXPECT_FALSE(second.resize(limits::own_input_bytes + 1));
  }
  EXPECT_TRUE(second.resize(limits::own_input_bytes + 100));
}

TEST(leading_id, is_the_frames_own_however_it_is_spaced) {
  EXPECT_EQ(leading_id(R"({"type": "req", "id": "a,\"b", "params": {"message": "cut o)"), R"("a,\"b")");
  EXPECT_EQ(leading_id(R"({"params":{"id":"inner","n":1},"id":"outer","method")"), R"("outer")");
  EXPECT_EQ(leading_id(R"({"params":{"id":"inner","message":"cut o)"), std::nullopt);
}

TEST(deltas, cost_a_bounded_multiple_of_the_answer_however_fast_it_comes) {
  constexpr std::size_t total = 1 << 20;
  for (const std::size_t piece : {20, 1000, 50'000}) {
    std::size_t traffic = 0;
    std::size_t sent = 0;
    duration now{};
    duration last{};
    for (std::size_t size = piece; size <= total; size += piece) {
      now += 20ms;
      if (!is_delta_due(size, size - sent, now - last)) continue;
      traffic += sent = size;
      last = now;
    }
    EXPECT_LE(traffic, (10 * total) + (128 * static_cast<std::size_t>(now.count()))) << piece;
    EXPECT_GE(sent, total * 3 / 4) << piece;
  }
}

TEST(growing_messages, continue_a_retry_that_agrees_and_append_one_that_does_not) {
  growing_messages bridge;
  const auto shown = [&](const char* text) {
    json::object event{{"runId", "r"}, {"state", "delta"}};
    event["message"].emplace_object()["content"].emplace_array().push_back(json::object{{"text", text}});
    return json::string{bridge.adapt(event).at(0).at("message").at("content").at(0).at("text").as_string()};
  };
  EXPECT_EQ(shown("Once"), "Once");
  EXPECT_EQ(shown("Once upon"), "Once upon");
  EXPECT_EQ(shown("There was"), "Once upon\n\nThere was");
  EXPECT_EQ(shown("There was a"), "Once upon\n\nThere was a");
}

} // namespace
} // namespace holdfast
