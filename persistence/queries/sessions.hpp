#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/session.hpp"
#include "messages/task.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// All that a session's rules start from.
struct stored_session {
  std::optional<session_row> row;
  /// From `context_from` on, and the summary.
  std::vector<entry> entries;
  /// Those that have not ended, oldest first.
  std::vector<turn_row> turns;
  std::vector<input_row> inputs;
  std::vector<call_row> calls;
  std::vector<grant_row> grants;
  /// Those that still run, or are about to.
  std::vector<task_row> tasks;
  /// Oldest first.
  std::vector<transcript_id> archives;
  /// When the boot that owned the begun turn was last alive.
  std::optional<wall_time> owner_seen_at;
};

stored_session load_session(database& db, const session_key& key);

/// Sessions with a turn that has not ended, or a call that has left traces.
std::vector<std::string> unfinished_sessions(database& db);

std::optional<session_row> find_session(database& db, const session_key& key);
std::optional<turn_row> find_turn(database& db, const run_id& run);
std::optional<turn_row> find_turn(database& db, turn_id id);
std::vector<turn_row> open_turns(database& db, const session_key& key);
std::vector<input_row> pending_inputs(database& db, const session_key& key);

/// The answer or notice that an ended turn left, or nothing.
std::string reply_of(database& db, const turn_row& turn);

/// The newest `limit` entries before `position`, oldest first.
std::vector<entry> entries_before(database& db, transcript_id transcript, std::int64_t position,
                                  std::int64_t limit);

} // namespace holdfast
