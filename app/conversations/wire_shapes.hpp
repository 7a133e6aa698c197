// Stored things, as the protocol shows them.
#pragma once

#include <optional>
#include <string_view>

#include "config/settings.hpp"
#include "messages/session.hpp"

namespace holdfast {

class database;

/// Expands a bare name with the agent that the request names, or else the default one.
result<session_key> session_named(const settings& config, std::string_view key, const agent_id& agent);

json::object assistant_message(std::string_view text, wall_time at);
json::object usage_shape(const token_usage& usage);

/// Usually one message, but one for each tool result.
json::array messages_of(const entry& stored, const std::optional<run_id>& run);

/// `open` are the session's turns that have not ended.
json::object session_shape(database& db, const settings& config, const session_row& row,
                           const std::vector<turn_row>& open);

/// What a session of this agent has until it is patched.
json::object session_defaults(const settings& config, const agent_id& agent);

} // namespace holdfast
