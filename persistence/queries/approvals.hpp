#pragma once

#include <optional>
#include <vector>

#include "messages/tool.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// Oldest first.
std::vector<call_row> pending_approvals(database& db);
std::optional<call_row> pending_approval(database& db, call_id call);

/// The session that a tool call belongs to, while the call is open.
std::optional<session_key> session_of_call(database& db, call_id call);

std::vector<grant_row> all_grants(database& db);

} // namespace holdfast
