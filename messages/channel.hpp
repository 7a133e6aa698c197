// The one interface of a chat channel. An adapter, built in or from a plugin, knows its provider's wire
// format and nothing else: access, routing, splitting, order, retries and settling are the gateway's.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/mail.hpp"
#include "messages/turn.hpp"

namespace holdfast {

// -- What a channel is ------------------------------------------------------------------------------------

BOOST_DEFINE_ENUM_CLASS(text_dialect, markdown, plain, telegram_html, discord_markdown, slack_blocks)

/// How the fate of an unconfirmed send can be learned.
BOOST_DEFINE_ENUM_CLASS(settling,
                        none,     //
                        same_key, // the provider makes one message of all sends under one key
                        read_back // the conversation can be searched for the key
)

/// At most `count` sends in any `period`. A count of zero is no limit.
struct rate_limit {
  std::size_t count{};
  duration period{};
};

struct channel_traits {
  text_dialect dialect{};
  /// The longest message, in UTF-16 units with its markup.
  std::size_t max_length = 4000;
  settling settled_by{};
  /// For `same_key`: how long after the first send a repeat is safe.
  duration key_window{};
  rate_limit overall;
  rate_limit per_conversation;
  /// How often `show_typing` must be repeated. Zero if the provider shows none.
  duration typing_interval{};
  /// What session keys call a group and a thread.
  std::string group_word = "group";
  std::string thread_word = "thread";
};

// -- What a channel reports -------------------------------------------------------------------------------

struct inbound_file {
  std::string name;
  std::string media_type;
  /// Zero if the provider does not say.
  std::int64_t size{};
  /// Comes back in `fetch_file`, if the message is accepted.
  std::string reference;
};

/// How far the history of one place, such as a conversation or a thread, has been handled.
struct bookmark {
  std::string place;
  /// Never moves back.
  std::int64_t position{};
};

/// One with neither text nor files only moves its bookmark.
struct inbound_message {
  /// Unique for this bot, and the same each time the provider serves the message.
  std::string id;
  std::string conversation;
  std::string thread;
  /// What a reply would quote.
  std::string message_id;
  std::string sender;
  std::string sender_name;
  /// For a group: the ids under which the settings may list it, widest first. Empty for a direct message.
  std::vector<std::string> group;
  /// It names the bot, or replies to it.
  bool mentioned{};
  /// Without the bot's own name.
  std::string text;
  /// The text of the message that it replies to.
  std::string quoted;
  std::vector<inbound_file> files;
  /// Committed together with whatever becomes of the message.
  std::optional<bookmark> mark;
  /// Set if the sender forwarded it: its author's name, or empty if the provider does not say.
  std::optional<std::string> forwarded_from;
};

BOOST_DEFINE_ENUM_CLASS(intake, accepted, duplicate, ignored, parked)

/// Messages of one conversation are handled in the order of their reports. A repeat is harmless.
struct message_arrived {
  inbound_message message;
  /// Only after success may the provider be told that the message was received. It fails only in a
  /// drain, and for `sender_retries`.
  reply<intake> handled;
  /// Its sender tries again by itself, so overload is an error at once, and not something to wait out.
  bool sender_retries{};
};

BOOST_DEFINE_ENUM_CLASS(link_state,
                        connecting, //
                        connected,  // a poll or heartbeat has just succeeded
                        degraded,   // nothing is received, but sending works
                        down        // replies wait
)

struct link_changed {
  link_state state{};
  /// The cause of `degraded` or `down`. It holds no secret.
  std::string detail;
};

/// Stores whatever the adapter needs at its next start.
struct save_memo {
  json::value memo;
  reply<done> saved;
};

using channel_report = std::variant<message_arrived, link_changed, save_memo>;

// -- What a channel is asked ------------------------------------------------------------------------------

/// Also comes after `stop_receiving`, to start again.
struct start_channel {
  sink<channel_report> report;
  /// The last `save_memo`, or null.
  json::value memo;
  /// Positions by place, for the places that were active in the last 30 days.
  std::map<std::string, std::int64_t> bookmarks;
};

/// Stop receiving, so that messages wait at the provider. Sends must still work.
struct stop_receiving {};

BOOST_DEFINE_ENUM_CLASS(send_result,
                        sent,         //
                        not_sent,     // provably, and worth another try
                        rejected,     // the provider will never take this message
                        no_such_chat, // nor any other for this conversation
                        unconfirmed   // it may have arrived
)

struct send_verdict {
  send_result outcome{};
  /// The provider's id of the message, or the reason. It holds no secret.
  std::string detail;
  /// The provider wants no send to this conversation for so long.
  duration pause{};
  /// The pause applies to every conversation.
  bool pause_all{};
};

/// One message at the provider: a whole reply, or a part of a long one.
struct outgoing_chunk {
  chat_route route;
  /// In the channel's dialect.
  std::string body;
  /// At most 25 letters and digits, the same for every attempt.
  std::string key;
  std::optional<std::string> reply_to;
  wall_time first_tried_at;
};

/// One attempt; an adapter never retries. An error, or no answer, counts as `unconfirmed`.
struct send_chunk {
  outgoing_chunk chunk;
  reply<send_verdict> respond;
};

/// For `read_back`. Answers `sent` if the key was found, `not_sent` if the search should be tried again
/// later, and otherwise `unconfirmed`.
struct find_chunk {
  outgoing_chunk chunk;
  reply<send_verdict> respond;
};

struct show_typing {
  chat_route route;
};

/// Answers with the bytes. `invalid` means that asking again is useless.
struct fetch_file {
  std::string reference;
  std::size_t max_bytes{};
  reply<std::string> respond;
};

using channel_request =
    std::variant<start_channel, stop_receiving, send_chunk, find_chunk, show_typing, fetch_file>;

} // namespace holdfast
