#pragma once

#include <string_view>

#include "messages/json.hpp"

namespace holdfast {

/// Decides who recovers a session's interrupted turn.
BOOST_DEFINE_ENUM_CLASS(session_kind, direct, subagent, cron, acp)

inline constexpr std::size_t max_key_bytes = 512;

/// Expands a bare name to `agent:<fallback>:<name>`, and refuses an empty, overlong or unprintable one.
result<session_key> parse_session_key(std::string_view text, const agent_id& fallback);

agent_id agent_of(const session_key& key);
session_kind kind_of(const session_key& key);
/// Whether several people read the conversation.
bool is_group(const session_key& key);

} // namespace holdfast
