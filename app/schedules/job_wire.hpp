// Jobs and their records in OpenClaw's shapes, which the methods, the tool and the import all use.
#pragma once

#include "messages/cron.hpp"

namespace holdfast {

struct settings;

/// Who describes a job, which decides what it may say and what its silences mean.
struct job_author {
  /// Set for an agent, which may only make jobs for itself.
  std::optional<session_key> session;
  std::optional<chat_route> route;
};

/// Refuses what cannot be carried out as written, rather than run something else.
result<job_definition> read_job(const json::value& wire, const job_author& author, const settings& config,
                                wall_time now);

/// `payload` and `delivery` are merged, anything else is replaced, and null clears.
json::object patched_job(const job_row& job, const json::object& patch);

json::object job_to_wire(const job_row& job);
json::object run_to_wire(const job_run_row& run);

/// An ISO time, in `zone` if it has no offset, or a duration from `now` such as "20m".
result<wall_time> read_instant(std::string_view text, const std::string& zone, wall_time now);

} // namespace holdfast
