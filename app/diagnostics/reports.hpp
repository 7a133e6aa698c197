// Answers that come from the store alone, so that the gateway and a command without one give the same.
#pragma once

#include <string>

#include "messages/json.hpp"

namespace holdfast {

class database;

struct trace_params {
  /// A run id or a session key. Without one, the latest runs of any session.
  std::string id;
  std::int64_t limit = 5;
};
BOOST_DESCRIBE_STRUCT(trace_params, (), (id, limit))

/// `{stories}`, oldest first. A run that joined another brings that one's story too.
result<json::value> trace_runs(database& db, const trace_params& params, const agent_id& default_agent);

struct report_params {
  std::int64_t limit = 10;
};
BOOST_DESCRIBE_STRUCT(report_params, (), (limit))

/// A `recovery_report`.
result<json::value> report_recovery(database& db, const report_params& params);

} // namespace holdfast
