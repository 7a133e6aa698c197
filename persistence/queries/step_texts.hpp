#pragma once

#include <string>
#include <vector>

#include "messages/turn.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// The text of each model answer of the ended `run` that also called a tool, oldest first. Some may be empty.
std::vector<std::string> read_texts_before_tool_calls(database& db, const run_id& run);

} // namespace holdfast
