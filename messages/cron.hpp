// Scheduled jobs: what is stored of them, and what the scheduler can be told.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "messages/mail.hpp"
#include "messages/turn.hpp"

namespace holdfast {

using job_id = strong<struct job_tag, std::string>;

BOOST_DEFINE_ENUM_CLASS(schedule_kind, at, every, cron)

struct schedule {
  schedule_kind kind{};
  /// The only instant of `at`, or the one from which `every` counts.
  wall_time instant;
  duration interval{};
  std::string expression;
  /// An IANA name. Empty means the machine's zone.
  std::string zone;

  friend bool operator==(const schedule&, const schedule&) = default;
};
BOOST_DESCRIBE_STRUCT(schedule, (), (kind, instant, interval, expression, zone))

/// What the text of a job is called on the wire. Both are answered by the model.
BOOST_DEFINE_ENUM_CLASS(job_payload, agent_turn, system_event)

/// What the user says of a job.
struct job_definition {
  std::string name;
  std::string description;
  bool enabled = true;
  /// For an `at` job: remove it once it has succeeded.
  bool delete_after_run{};
  schedule when;
  agent_id agent;
  /// Where it runs. Without one, each run has a session of its own.
  std::optional<session_key> session;
  /// The session that made it, which gets an announcement that has no chat to go to.
  std::optional<session_key> origin;
  job_payload payload{};
  std::string text;
  turn_options options;
  /// Where the answer is sent. With no conversation, it is the owner's latest direct chat.
  std::optional<chat_route> announce;
};
BOOST_DESCRIBE_STRUCT(job_definition, (),
                      (name, description, enabled, delete_after_run, when, agent, session, origin, payload,
                       text, options, announce))

BOOST_DEFINE_ENUM_CLASS(job_run_status,
                        starting,    // its chat is being looked up
                        running,     // its session has it
                        ok,          //
                        failed,      //
                        interrupted, // by a crash or a forced stop, and not resumed
                        skipped      //
)

/// What became of one due instant of one job, or of one request to run it now.
struct job_run_row {
  static constexpr table_layout table{.name = "job_runs", .key = 2};
  job_id job;
  /// Counts from 1 for each job.
  std::int64_t number{};
  run_id run;
  wall_time due;
  wall_time started_at;
  job_run_status status{};
  std::optional<wall_time> ended_at;
  std::optional<session_key> session;
  std::optional<chat_route> route;
  /// The start of the answer, or why there is none.
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(job_run_row, (),
                      (job, number, run, due, started_at, status, ended_at, session, route, detail))

struct job_row {
  static constexpr table_layout table{.name = "jobs", .fixed = 2};
  job_id id;
  wall_time created_at;
  wall_time updated_at;
  /// Rises with each change of `definition`.
  std::int64_t revision{};
  job_definition definition;
  std::optional<wall_time> next_due;
  /// Every instant up to this one has its record, so a clock that steps back repeats none.
  wall_time settled_until;
  std::int64_t records{};
  std::optional<job_run_row> open_run;
  std::optional<job_run_row> last_run;
  /// The key of the latest keyed request, so that its repeat does nothing.
  std::string last_request;
  /// A removed job stays a while, with its records, and keeps its id taken.
  std::optional<wall_time> removed_at;
};
BOOST_DESCRIBE_STRUCT(job_row, (),
                      (id, created_at, updated_at, revision, definition, next_due, settled_until, records,
                       open_run, last_run, last_request, removed_at))

/// The session of an isolated run that has ended, until it is deleted.
struct spent_session_row {
  static constexpr table_layout table{.name = "spent_sessions", .key = 2};
  wall_time ended_at;
  session_key session;

  friend auto operator<=>(const spent_session_row&, const spent_session_row&) = default;
};
BOOST_DESCRIBE_STRUCT(spent_session_row, (), (ended_at, session))

struct added_job {
  /// False if the id was taken, and nothing changed.
  bool fresh{};
  job_row job;
};

/// Safe to repeat under the same id.
struct add_job {
  using response = added_job;
  job_id id;
  job_definition definition;
  /// Its agent and channel need not be in the config yet, since that is imported last.
  bool imported{};
};
BOOST_DESCRIBE_STRUCT(add_job, (), (id, definition, imported))

/// `conflict` unless the job is still at `revision`.
struct update_job {
  using response = job_row;
  job_id id;
  std::int64_t revision{};
  job_definition definition;
  /// If not empty, it makes the request safe to repeat.
  std::string request;
};

/// A run under way goes on to its end. Answers whether the job existed.
struct remove_job {
  using response = bool;
  job_id id;
};

BOOST_DEFINE_ENUM_CLASS(run_condition, force, due, if_enabled)
BOOST_DEFINE_ENUM_CLASS(run_refusal, already_running, not_due, disabled)

/// Runs a job now, beside its schedule.
struct run_job {
  using response = std::variant<run_id, run_refusal>;
  job_id id;
  run_condition condition{};
  /// If not empty, it makes the request safe to repeat.
  std::string request;
};

/// The session of the job's last run has been deleted, so the start of its answer must go too.
struct forget_answer {
  using response = done;
  job_id job;
  run_id run;
};

/// The answer to the scheduler's own look-up of the owner's latest direct chat.
struct route_found {
  job_id job;
  run_id run;
  std::optional<chat_route> route;
};

struct scheduler_protocol {
  static constexpr actor_kind kind = actor_kind::scheduler;
  using mail = std::variant<ask<add_job>, ask<update_job>, ask<remove_job>, ask<run_job>, ask<forget_answer>,
                            route_found>;
  using handoff = std::variant<turn_ended>;
};

/// There is one scheduler.
inline constexpr const char* scheduler_name = "cron";

} // namespace holdfast
