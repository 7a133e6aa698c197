// What is stored of the channels' incoming side. An accepted message itself is stored as a turn.
#pragma once

#include <string>

#include "messages/record.hpp"

namespace holdfast {

struct bookmark_row {
  static constexpr table_layout table{.name = "bookmarks", .key = 2};
  /// `<channel>:<bot>`, since another bot has another history.
  std::string account;
  std::string place;
  std::int64_t position{};
  wall_time updated_at;
};
BOOST_DESCRIBE_STRUCT(bookmark_row, (), (account, place, position, updated_at))

struct channel_memo_row {
  static constexpr table_layout table{.name = "channel_memos"};
  std::string account;
  json::value memo;
};
BOOST_DESCRIBE_STRUCT(channel_memo_row, (), (account, memo))

/// A message that could not be admitted, and was set aside so that the ones behind it could be.
struct parked_row {
  static constexpr table_layout table{.name = "parked_messages"};
  run_id run;
  std::string channel;
  wall_time parked_at;
  std::string conversation;
  std::string sender;
  std::string reason;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(parked_row, (), (run, channel, parked_at, conversation, sender, reason, text))

BOOST_DEFINE_ENUM_CLASS(pairing_stage, requested, approved, owner)

struct pairing_row {
  static constexpr table_layout table{.name = "pairings", .key = 2};
  std::string channel;
  std::string sender;
  std::string sender_name;
  std::string conversation;
  std::string code;
  wall_time requested_at;
  pairing_stage stage{};
};
BOOST_DESCRIBE_STRUCT(pairing_row, (),
                      (channel, sender, sender_name, conversation, code, requested_at, stage))

} // namespace holdfast
