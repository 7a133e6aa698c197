// The history of transitions and boots. It explains; recovery never replays it.
#pragma once

#include <optional>
#include <string>

#include "messages/record.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(recovery_action,
                        marked,        // the work has no owner, and will be resumed
                        resumed,       //
                        completed,     // its end was already known
                        handed_over,   // to the plugin that owns it
                        failed_closed, //
                        finalized,     // too old to resume
                        wedged,        //
                        lost           //
)

/// The serial of the turn, task or other piece of work.
using subject_id = serial<struct subject_tag>;
/// Gives the line's order and its boot.
using line_id = serial<struct line_tag>;

struct journal_row {
  static constexpr table_layout table{.name = "journal", .key = 2, .fixed = 7};
  subject_id subject;
  line_id id;
  wall_time at;
  std::string event;
  std::string detail;
  /// Both set when this is a recovery decision.
  std::optional<recovery_action> recovery;
  std::optional<session_key> session;
};
BOOST_DESCRIBE_STRUCT(journal_row, (), (subject, id, at, event, detail, recovery, session))

BOOST_DEFINE_ENUM_CLASS(stop_cause, signal, operator_request, config_change, update, agent_request)

struct boot_row {
  static constexpr table_layout table{.name = "boots"};
  boot_id id;
  wall_time started_at;
  /// When it was last known to be alive and working.
  wall_time seen_at;
  /// Whether the boot before it ended without a shutdown.
  bool unclean{};
  /// Set by a clean shutdown.
  std::optional<stop_cause> stopped_by;
};
BOOST_DESCRIBE_STRUCT(boot_row, (), (id, started_at, seen_at, unclean, stopped_by))

} // namespace holdfast
