#include "persistence/queries/sessions.hpp"

#include <algorithm>
#include <limits>

#include "messages/journal.hpp"
#include "persistence/queries/task_lists.hpp"

namespace holdfast {

stored_session load_session(database& db, const session_key& key) {
  stored_session stored{.row = find_session(db, key)};
  stored.calls = db.select<call_row>("WHERE session = ? ORDER BY id", key);
  stored.grants = db.select<grant_row>("WHERE agent = ?", agent_of(key));
  if (!stored.row) return stored;
  stored.entries = db.select<entry>("WHERE transcript = ? AND position >= ? ORDER BY position",
                                    stored.row->transcript, stored.row->context_from);
  stored.archives =
      db.query<transcript_id>("SELECT transcript FROM archives WHERE session = ? ORDER BY transcript", key);
  stored.tasks = list_tasks(
      db, {.session = key, .statuses = {task_status::running}, .limit = std::numeric_limits<int>::max()});
  stored.turns = open_turns(db, key);
  if (stored.turns.empty()) return stored;
  stored.inputs = pending_inputs(db, key);
  for (const auto& turn : stored.turns)
    if (turn.stage == turn_stage::running)
      if (const auto boot = db.select_one<boot_row>("WHERE id = ?", boot_of(turn.owner)))
        stored.owner_seen_at = boot->seen_at;
  return stored;
}

std::vector<std::string> unfinished_sessions(database& db) {
  return db.query<std::string>(
      "SELECT session FROM turns WHERE outcome IS NULL UNION SELECT session FROM calls");
}

std::optional<session_row> find_session(database& db, const session_key& key) {
  return db.select_one<session_row>("WHERE key = ?", key);
}

std::optional<turn_row> find_turn(database& db, const run_id& run) {
  return db.select_one<turn_row>("WHERE run = ?", run);
}

std::optional<turn_row> find_turn(database& db, turn_id id) {
  return db.select_one<turn_row>("WHERE id = ?", id);
}

std::vector<turn_row> open_turns(database& db, const session_key& key) {
  return db.select<turn_row>("WHERE session = ? AND outcome IS NULL ORDER BY id", key);
}

std::vector<input_row> pending_inputs(database& db, const session_key& key) {
  return db.select<input_row>(
      "WHERE turn IN (SELECT id FROM turns WHERE session = ? AND outcome IS NULL) ORDER BY turn", key);
}

std::string reply_of(database& db, const turn_row& turn) {
  if (!turn.reply) return {};
  const auto found =
      db.select_one<entry>("WHERE transcript = ? AND position = ?", turn.transcript, *turn.reply);
  return found ? text_of(found->blocks) : std::string{};
}

std::vector<entry> entries_before(database& db, transcript_id transcript, std::int64_t position,
                                  std::int64_t limit) {
  auto entries = db.select<entry>("WHERE transcript = ? AND position < ? ORDER BY position DESC LIMIT ?",
                                  transcript, position, limit);
  std::ranges::reverse(entries);
  return entries;
}

} // namespace holdfast
