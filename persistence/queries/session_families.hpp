#pragma once

#include <vector>

#include "messages/session.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// Most recently updated first. With a `head`, only that session and the subagents that it spawned.
std::vector<session_row> recent_sessions_of(database& db, const session_key& head, std::int64_t limit);

} // namespace holdfast
