// What other actors hand to an outbox.
#pragma once

#include <optional>
#include <string>

#include "messages/turn.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(outbound_kind,
                        reply,  //
                        notice, // the resend notice: if its own send is cut off, it may be tried once more
                        status  // a command's reply, an approval prompt or a restart's outcome
)

struct outbound {
  static constexpr std::string_view tag = "outbound";
  chat_route route;
  /// Markdown.
  std::string text;
  outbound_kind kind{};
  std::optional<std::string> reply_to;
  session_key session;
  turn_id turn;
  /// Set for the message tool. The session is handed one `send_settled`, and gives any notice itself.
  std::optional<call_id> call;
};
BOOST_DESCRIBE_STRUCT(outbound, (), (route, text, kind, reply_to, session, turn, call))

/// One outbox serves one conversation, with its threads.
inline address outbox_for(const chat_route& route) {
  return {actor_kind::outbox, route.channel + ':' + route.conversation};
}

} // namespace holdfast
