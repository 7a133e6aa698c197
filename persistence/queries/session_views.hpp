// What clients are shown of sessions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/session.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// How much of its tool calls a client shows for a session.
struct verbosity_row {
  static constexpr table_layout table{.name = "verbosities"};
  session_key session;
  verbosity level = verbosity::on;
};
BOOST_DESCRIBE_STRUCT(verbosity_row, (), (session, level))

verbosity verbosity_of(database& db, const session_key& key);

/// Each member that is set must match.
struct session_filter {
  std::optional<std::string> key_prefix;
  /// Part of the key or the label, in any ASCII case.
  std::optional<std::string> search;
  std::optional<std::string> label;
  std::optional<session_key> parent;
  std::optional<transcript_id> transcript;
  wall_time updated_since;
};

/// The most recently updated first.
std::vector<session_row> list_sessions(database& db, const session_filter& filter, std::int64_t offset,
                                       std::int64_t limit);
std::int64_t count_sessions(database& db, const session_filter& filter);

/// Newest first, without what only the model is meant to see.
std::vector<entry> shown_entries(database& db, transcript_id transcript, std::int64_t before,
                                 std::int64_t skip, std::int64_t limit);

std::optional<entry> first_input(database& db, transcript_id transcript);

/// Nothing once the turn's tombstone has been pruned.
std::optional<run_id> run_of(database& db, turn_id turn);

} // namespace holdfast
