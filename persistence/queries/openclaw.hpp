// Reads a copy of one of OpenClaw's databases. A table that its version lacks reads as empty.
#pragma once

#include "persistence/database.hpp"

namespace holdfast::openclaw {

struct stored_conversation {
  std::string key;
  /// Names its current transcript.
  std::string session_id;
  /// JSON.
  std::string entry;
};
BOOST_DESCRIBE_STRUCT(stored_conversation, (), (key, session_id, entry))

/// JSON, either as it is or compressed with Zstandard.
struct stored_event {
  std::optional<std::string> text;
  std::optional<std::string> compressed;
};
BOOST_DESCRIBE_STRUCT(stored_event, (), (text, compressed))

std::vector<stored_conversation> conversations(database& db);
std::vector<stored_event> events(database& db, const std::string& session_id);
/// Transcripts that are no conversation's current one, or that were moved to an archive.
std::int64_t earlier_transcripts(database& db);
std::int64_t paired_senders(database& db);

// Each is a JSON document.
std::vector<std::string> jobs(database& db);
std::vector<std::string> credential_stores(database& db);
std::vector<std::string> exec_approvals(database& db);

} // namespace holdfast::openclaw
