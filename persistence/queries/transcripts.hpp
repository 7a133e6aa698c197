// A whole conversation, in pages.
#pragma once

#include <vector>

#include "messages/session.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// Oldest first.
std::vector<archive_row> archives_of(database& db, const session_key& key);

/// The first `limit` entries after `position`.
std::vector<entry> entries_after(database& db, transcript_id transcript, std::int64_t position,
                                 std::int64_t limit);

} // namespace holdfast
