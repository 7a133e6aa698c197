#pragma once

#include <optional>
#include <string>

#include "messages/channel.hpp"

namespace holdfast {

struct telegram_bot {
  std::string id;
  std::string username;
};

/// Nothing for an update that is no new message from a person, or is a command for another bot.
std::optional<inbound_message> read_telegram_update(const json::value& update, const telegram_bot& bot);

} // namespace holdfast
