#include "app/net/event_stream.hpp"

namespace holdfast {
namespace {

std::vector<std::string> events_of(std::string_view stream, std::size_t piece) {
  std::vector<std::string> events;
  const auto note = [&](const server_event& event) {
    events.push_back(fmt::format("{}|{}|{}", event.name, event.id, event.data));
  };
  event_stream_parser parser;
  for (std::size_t at = 0; at < stream.size(); at += piece) parser.feed(stream.substr(at, piece), note);
  parser.finish(note);
  return events;
}

TEST(event_stream, keeps_last_valid_retry_delay) {
  event_stream_parser parser;
  const auto ignore_event = [](const server_event&) {};
  EXPECT_EQ(parser.get_retry_delay(), std::nullopt);
  parser.feed("retry: 100\nretry:2500\n", ignore_event);
  parser.feed("retry: -1\nretry: 1.5\nretry:\nretry: 99999999999999999999\n\n", ignore_event);
  EXPECT_EQ(parser.get_retry_delay(), std::chrono::milliseconds{2500});
}

TEST(event_stream, reads_the_same_events_wherever_the_bytes_are_cut) {
  constexpr std::string_view stream =
      "\xEF\xBB\xBF"
      "data: one\n\n"
      ": a comment\r\n\r\n"
      "event: named\r\nid: 7\r\ndata:two\r\ndata:  lines\r\n\r\n"
      "event: without data\n\n"
      "data: three\r\r"
      "data: unfinished";
  for (std::size_t piece = 1; piece <= stream.size(); ++piece)
    EXPECT_THAT(events_of(stream, piece),
                testing::ElementsAre("||one", "named|7|two\n lines", "|7|three", "|7|unfinished"))
        << piece;
}

} // namespace
} // namespace holdfast
