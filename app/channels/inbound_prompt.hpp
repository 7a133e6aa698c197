#pragma once

#include <optional>
#include <string>

#include "messages/channel.hpp"

namespace holdfast {

/// The text that the session gets for `message`. It starts with "/" only if the sender typed a command.
/// `shares_session` adds the sender's name.
std::string format_inbound_prompt(const inbound_message& message, bool shares_session);

/// The call that the sender's own `/approve` command names.
std::optional<call_id> parse_approval_id(const inbound_message& message);

} // namespace holdfast
