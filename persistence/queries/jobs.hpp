#pragma once

#include "messages/cron.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// Removed ones included.
std::vector<job_row> all_jobs(database& db);
std::vector<spent_session_row> spent_sessions(database& db);
bool has_scheduled_work(database& db);

/// Also finds one that was lately removed.
std::optional<job_row> find_job(database& db, const job_id& id);

/// Where the owner last wrote to this agent in private, on `channel` or, if that is empty, on any.
std::optional<chat_route> latest_direct_route(database& db, const agent_id& agent,
                                              const std::string& channel);

template <class Row>
struct page_of {
  std::vector<Row> rows;
  std::int64_t total{};
};

enum class job_order { next_due, updated, name };

/// What is left empty matches everything.
struct job_filter {
  std::optional<bool> enabled;
  agent_id agent;
  std::optional<schedule_kind> kind;
  /// Part of the name, the description or the id.
  std::string text;
  job_order order{};
  bool descending{};
  std::int64_t limit = 200;
  std::int64_t offset{};
};

page_of<job_row> list_jobs(database& db, const job_filter& filter);

struct job_summary {
  std::int64_t jobs{};
  /// With `jobs` and `updated_at`, it changes whenever a job does.
  std::int64_t revisions{};
  std::optional<wall_time> updated_at;
  std::optional<wall_time> next_due;
};
BOOST_DESCRIBE_STRUCT(job_summary, (), (jobs, revisions, updated_at, next_due))

job_summary summarize_jobs(database& db);

struct job_run_filter {
  job_id job;
  agent_id agent;
  run_id run;
  std::vector<job_run_status> statuses;
  bool oldest_first{};
  std::int64_t limit = 50;
  std::int64_t offset{};
};

page_of<job_run_row> list_job_runs(database& db, const job_run_filter& filter);

} // namespace holdfast
