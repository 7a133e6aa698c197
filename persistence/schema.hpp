#pragma once

#include <span>
#include <string_view>

#include "persistence/database.hpp"

namespace holdfast {

/// The SQL that leads from each schema version to the next. A released one is never edited.
std::span<const std::string_view> migrations();

/// Returns the stored version. Throws `storage_error` if it is a newer release's, or not ours. Only reads.
int check_schema(database& db, std::span<const std::string_view> known = migrations());

/// Applies the missing migrations in one transaction, so a kill leaves the version that it found.
void migrate(database& db, std::span<const std::string_view> known = migrations());

} // namespace holdfast
