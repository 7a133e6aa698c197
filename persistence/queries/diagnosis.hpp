// What an operator asks of the store.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/journal.hpp"
#include "messages/turn.hpp"
#include "persistence/database.hpp"

namespace holdfast {

struct past_decision {
  /// The serial of the turn or task, as text.
  std::string subject;
  wall_time at;
  recovery_action action{};
  std::string reason;
  session_key session;
  /// Both for a turn, while its tombstone lasts.
  std::optional<run_id> run;
  std::optional<turn_outcome> outcome;
};
BOOST_DESCRIBE_STRUCT(past_decision, (), (subject, at, action, reason, session, run, outcome))

struct boot_report {
  boot_row boot;
  /// The first 200, oldest first.
  std::vector<past_decision> decisions;
  std::int64_t decision_count{};
};
BOOST_DESCRIBE_STRUCT(boot_report, (), (boot, decisions, decision_count))

struct recovery_report {
  /// Newest first.
  std::vector<boot_report> boots;
  bool has_more{};
  std::int64_t open_turns{};
};
BOOST_DESCRIBE_STRUCT(recovery_report, (), (boots, has_more, open_turns))

recovery_report report_boots(database& db, std::int64_t limit);

/// Newest first: of one session, or else of all.
std::vector<run_id> latest_runs(database& db, const std::optional<session_key>& session, std::int64_t limit);

/// The text that a turn began with. Empty if its session has been deleted.
std::string input_of(database& db, const turn_row& turn);

/// What waits, or has gone wrong and stays so.
struct backlog {
  std::int64_t approvals{};
  std::int64_t tasks{};
  std::int64_t queued_replies{};
  std::int64_t failed_replies{};
  std::int64_t unknown_replies{};
  std::int64_t failing_jobs{};
  std::optional<wall_time> oldest_queued_reply;
};
BOOST_DESCRIBE_STRUCT(backlog, (),
                      (approvals, tasks, queued_replies, failed_replies, unknown_replies, failing_jobs,
                       oldest_queued_reply))

backlog count_backlog(database& db);

/// Reads the whole file. Nothing if it is sound.
std::optional<std::string> find_damage(database& db);

} // namespace holdfast
