#pragma once

#include <string>

#include "persistence/queries/story.hpp"

namespace holdfast {

/// A line for each event, timed from the first, and one wherever another boot takes over.
std::string story_text(const run_story& story);

} // namespace holdfast
