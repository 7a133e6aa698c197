#include "app/channels/adapters/catch_up.hpp"

#include <gmock/gmock.h>
#include <boost/asio/io_context.hpp>

namespace holdfast {
namespace {

TEST(missed_messages, a_read_from_before_a_new_connection_is_followed_by_another) {
  boost::asio::io_context io;
  std::vector<std::string> arrived;
  const auto note = [&](const channel_report& report) {
    arrived.push_back(std::get<message_arrived>(report).message.id);
  };
  receiver owner{io, note};
  std::vector<sink<history_result>> reads;
  const history_source source{.read = [&](const std::string& /*place*/, std::int64_t /*after*/,
                                          sink<history_result> then) { reads.push_back(std::move(then)); },
                              .position_at = [](wall_time /*time*/) -> std::int64_t { return 0; },
                              .on_settled = [] {}};
  catch_up missed{owner, source, {}, std::nullopt};
  const auto answer_with = [&](const std::string& id, std::int64_t position) {
    history_page page;
    page.messages.push_back({.id = id, .mark = bookmark{"room", position}});
    reads.back()(std::move(page));
    io.restart();
    io.poll();
  };

  for (int connection = 0; connection < 2; ++connection) {
    missed.begin();
    missed.add("room");
    missed.listed();
  }
  missed.pass("room", [&] { arrived.emplace_back("live"); });
  answer_with("before", 1);
  ASSERT_EQ(reads.size(), 2U);
  answer_with("between", 2);
  EXPECT_EQ(reads.size(), 2U);
  EXPECT_THAT(arrived, testing::ElementsAre("before", "between", "live"));
}

TEST(missed_messages, a_new_connection_reads_a_failed_history_at_once) {
  boost::asio::io_context io;
  receiver owner{io, [](const channel_report& /*report*/) {}};
  int reads = 0;
  const auto fail = [&](const std::string& /*place*/, std::int64_t /*after*/,
                        const sink<history_result>& then) {
    ++reads;
    then(std::unexpected{api_answer{.fault = send_verdict{send_result::unconfirmed}}});
  };
  catch_up missed{
      owner, {fail, [](wall_time /*time*/) -> std::int64_t { return 0; }, [] {}}, {}, std::nullopt};
  for (int connection = 1; connection <= 3; ++connection) {
    missed.begin();
    missed.add("room");
    missed.listed();
    EXPECT_EQ(reads, connection);
    io.poll_one();
  }
  EXPECT_FALSE(missed.is_settled());
}

} // namespace
} // namespace holdfast
