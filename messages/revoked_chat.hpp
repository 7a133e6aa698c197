#pragma once

#include <string>

#include "messages/record.hpp"

namespace holdfast {

/// The direct chat of someone whose pairing was revoked. It no longer counts as the owner's latest.
struct revoked_chat_row {
  static constexpr table_layout table{.name = "revoked_chats", .key = 2};
  std::string channel;
  std::string conversation;
};
BOOST_DESCRIBE_STRUCT(revoked_chat_row, (), (channel, conversation))

} // namespace holdfast
