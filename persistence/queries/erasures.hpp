// What is left of deleted sessions.
#pragma once

#include <vector>

#include "messages/cron.hpp"
#include "messages/erasure.hpp"
#include "messages/outbox.hpp"
#include "persistence/database.hpp"

namespace holdfast {

struct remains {
  /// Actors are still ending the session's work, and may yet write more of it.
  bool unsettled{};
  /// These are for their actors to erase.
  std::vector<session_key> subagents;
  std::vector<delivery_row> deliveries;
  std::vector<job_run_row> last_runs;
  /// Clears the rows that no actor will write again.
  std::vector<change> changes;

  bool empty() const {
    return !unsettled && subagents.empty() && deliveries.empty() && last_runs.empty() && changes.empty();
  }
};

/// Those that were requested come first, since someone waits for them.
std::vector<erasure_row> open_erasures(database& db, std::int64_t limit);

remains remains_of(database& db, const erasure_row& erasure);

/// Each with the last time that any deleted session was sent it.
std::vector<loose_attachment> loose_attachments(database& db);

/// Moves the WAL into the database and cuts it to nothing, so that no old page is left in it. False if a
/// reader still needs it; that is not waited for, since commits would wait too.
bool empty_wal(database& writer);

} // namespace holdfast
