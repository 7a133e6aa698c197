// Scheduled jobs. A firing and the job's next due instant commit together, so no instant is lost or repeated.
#pragma once

#include <map>
#include <set>

#include "actors/engine/step.hpp"
#include "messages/cron.hpp"

namespace holdfast {

/// The wall clock can step, and a timer would not notice.
inline constexpr duration clock_check_interval = 1min;
inline constexpr std::int64_t records_kept_per_job = 500;
/// Beyond this many in one gap, missed instants share a record.
inline constexpr int missed_records_per_gap = 100;
inline constexpr duration removed_job_retention = 30 * 24h;
inline constexpr std::size_t max_jobs = 100'000;
inline constexpr std::size_t max_job_text_bytes = 64 * 1024;

struct scheduled_job {
  job_row row;
  /// Its open run was begun before this actor was, so it may be dead and not yet reported so.
  bool inherited_run{};
  /// Its key in the agenda.
  std::optional<wall_time> attend_at;
};

struct scheduler_state {
  std::map<job_id, scheduled_job> jobs;
  std::set<spent_session_row> spent_sessions;

  /// When each job is next due or, once removed, is to be forgotten.
  std::set<std::pair<wall_time, job_id>> agenda;
  std::map<run_id, job_id> open_runs;
  std::optional<steady_time> wake_at;
};

/// Answered with `route_found`.
struct find_route {
  job_id job;
  run_id run;
  agent_id agent;
  std::string channel;
};

using scheduler_step = step<scheduler_state, find_route>;

void decide(scheduler_step& s, restored);
void decide(scheduler_step& s, ticked);
result<added_job> decide(scheduler_step& s, const add_job& add);
result<job_row> decide(scheduler_step& s, const update_job& update);
result<bool> decide(scheduler_step& s, const remove_job& remove);
result<run_job::response> decide(scheduler_step& s, const run_job& request);
result<done> decide(scheduler_step& s, const forget_answer& forget);
void decide(scheduler_step& s, const route_found& found);
void decide(scheduler_step& s, const turn_ended& turn);

activity activity_of(const scheduler_state& state, gateway_phase phase);

/// The error for an id that names no job.
std::unexpected<error> no_such_job(const job_id& id);

} // namespace holdfast
