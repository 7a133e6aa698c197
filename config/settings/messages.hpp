#pragma once

#include "config/settings/values.hpp"
#include "messages/turn.hpp"

namespace holdfast {

struct queue_settings {
  queue_mode mode = queue_mode::followup;
  bounded<1, 100'000> cap{100};
};
BOOST_DESCRIBE_STRUCT(queue_settings, (), (mode, cap))

struct group_chat_settings {
  std::optional<reply_mode> visible_replies;
};
BOOST_DESCRIBE_STRUCT(group_chat_settings, (), (visible_replies))

struct messages_settings {
  reply_mode visible_replies = reply_mode::automatic;
  group_chat_settings group_chat;
  queue_settings queue;
};
BOOST_DESCRIBE_STRUCT(messages_settings, (), (visible_replies, group_chat, queue))

BOOST_DEFINE_ENUM_CLASS(direct_scope, main, per_peer, per_channel_peer, per_account_channel_peer)
BOOST_DEFINE_ENUM_CLASS(group_sharing, per_sender, per_group, main)

struct session_settings {
  direct_scope dm_scope = direct_scope::per_channel_peer;
  group_sharing group_scope = group_sharing::per_sender;
};
BOOST_DESCRIBE_STRUCT(session_settings, (), (dm_scope, group_scope))

} // namespace holdfast
