#pragma once

#include <string>

#include "config/settings/channels.hpp"
#include "messages/channel.hpp"

namespace holdfast {

struct channel_registration {
  /// Letters, digits, `-` and `_`.
  std::string name;
  /// Tells this bot from another that is configured later under the same name. It is no secret.
  std::string bot;
  channel_traits traits;
  /// Its access policy and `text_chunk_limit` are used.
  channel_settings settings;
  /// Called on the Asio thread. It can pass the requests on to a `channel_actor`.
  sink<channel_request> adapter;
  /// When the message at a bookmark's position was written, if a position tells.
  wall_time (*time_at)(std::int64_t position){};

  std::string account() const { return name + ':' + bot; }
};

} // namespace holdfast
