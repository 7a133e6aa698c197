#pragma once

#include <vector>

#include "messages/address.hpp"
#include "messages/journal.hpp"
#include "messages/restore.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// Newest first.
std::vector<boot_row> recent_boots(database& db, std::int64_t limit);

/// The default if the store was never restored.
restore_row latest_restore(database& db);

/// Oldest first.
std::vector<handoff_row> handoffs_for(database& db, const address& receiver, std::int64_t limit);

std::vector<address> handoff_receivers(database& db);

} // namespace holdfast
