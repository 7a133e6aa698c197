#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/journal.hpp"
#include "messages/turn.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// What happened to one message.
struct run_story {
  turn_row turn;
  /// Oldest first. Empty once the journal has been pruned.
  std::vector<journal_row> events;
  /// The boots in which they happened.
  std::vector<boot_row> boots;
  /// The answer or notice, if there is one.
  std::string reply;
};
BOOST_DESCRIBE_STRUCT(run_story, (), (turn, events, boots, reply))

std::optional<run_story> story_of(database& db, const run_id& run);

} // namespace holdfast
