// What an operator or an agent does to jobs: add, update, remove and run.
#include "actors/scheduler/moves.hpp"
#include "actors/scheduler/schedule.hpp"
#include "messages/session_key.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// A request for "now" arrives a little after it.
constexpr duration lateness_allowed = 1min;
constexpr std::size_t max_name_bytes = 200;

std::unexpected<error> invalid(std::string message) {
  return failure(error_code::invalid, std::move(message));
}

bool is_job_id(const job_id& id) {
  return id && id.value.size() <= 100 && std::ranges::all_of(id.value, [](unsigned char letter) {
           return std::isalnum(letter) || letter == '-' || letter == '_' || letter == '.';
         });
}

result<done> check_definition(const policy& config, const job_definition& job, bool imported = false) {
  if (trim(job.name).empty() || job.name.size() > max_name_bytes)
    return invalid(fmt::format("a job needs a name of at most {} bytes", max_name_bytes));
  if (trim(job.text).empty() || job.text.size() + job.description.size() > max_job_text_bytes)
    return invalid(
        fmt::format("a job needs a message of at most {} bytes, with its description", max_job_text_bytes));
  if (job.session && agent_of(*job.session) != job.agent)
    return invalid(fmt::format("the session {} is not one of the agent \"{}\"", *job.session, job.agent));
  // A job can always be switched off, even when what it needs has left the config.
  const bool must_fit = job.enabled && !imported;
  if (must_fit && !config.agents.contains(job.agent))
    return invalid(fmt::format("the config has no agent \"{}\"", job.agent));
  if (must_fit && job.announce && !job.announce->channel.empty() &&
      !config.channels.contains(job.announce->channel))
    return invalid(fmt::format("the config has no channel \"{}\" to announce on", job.announce->channel));
  return check_schedule(job.when);
}

result<std::optional<wall_time>> first_due(const job_definition& job, wall_time settled_until,
                                           wall_time now) {
  if (!job.enabled) return std::nullopt;
  if (job.when.kind != schedule_kind::at) return next_due(job.when, std::max(now, settled_until));
  if (job.when.instant < now - lateness_allowed || job.when.instant <= settled_until)
    return invalid("the job's time has already passed");
  return job.when.instant;
}

scheduled_job* find_living(scheduler_state& state, const job_id& id) {
  const auto found = state.jobs.find(id);
  return found == state.jobs.end() || found->second.row.removed_at ? nullptr : &found->second;
}

const job_row* done_already(const scheduler_state& state, const job_id& id, const std::string& request) {
  const auto found = state.jobs.find(id);
  const bool repeated =
      found != state.jobs.end() && !request.empty() && found->second.row.last_request == request;
  return repeated ? &found->second.row : nullptr;
}

/// Answers with the job as the command left it, before anything that is due has changed it.
job_row conclude(scheduler_step& s, scheduled_job& job) {
  save_job(s, job);
  auto row = job.row;
  attend(s);
  return row;
}

} // namespace

std::unexpected<error> no_such_job(const job_id& id) {
  return failure(error_code::not_found, fmt::format("there is no job \"{}\"", first_bytes(id.value, 100)));
}

result<added_job> decide(scheduler_step& s, const add_job& add) {
  if (const auto known = s.state.jobs.find(add.id); known != s.state.jobs.end())
    return added_job{.fresh = false, .job = known->second.row};
  if (!is_job_id(add.id)) return invalid("a job's id has 1 to 100 letters, digits, dots, - and _");
  if (s.state.jobs.size() >= max_jobs)
    return invalid(
        fmt::format("there are {} jobs already, counting those removed in the last 30 days", max_jobs));
  const auto due = check_definition(s.config, add.definition, add.imported).and_then([&](done) {
    return first_due(add.definition, {}, s.now);
  });
  if (!due) return std::unexpected{due.error()};
  auto& job = s.state.jobs[add.id];
  job.row = {.id = add.id,
             .created_at = s.now,
             .updated_at = s.now,
             .revision = 1,
             .definition = add.definition,
             .next_due = *due};
  return added_job{.fresh = true, .job = conclude(s, job)};
}

result<job_row> decide(scheduler_step& s, const update_job& update) {
  if (const auto* row = done_already(s.state, update.id, update.request)) return *row;
  auto* job = find_living(s.state, update.id);
  if (!job) return no_such_job(update.id);
  auto& row = job->row;
  if (row.revision != update.revision)
    return failure(error_code::conflict, "the job changed meanwhile; try again");
  if (auto checked = check_definition(s.config, update.definition); !checked)
    return std::unexpected{checked.error()};
  if (update.definition.when != row.definition.when || update.definition.enabled != row.definition.enabled) {
    const auto due = first_due(update.definition, row.settled_until, s.now);
    if (!due) return std::unexpected{due.error()};
    row.next_due = *due;
  }
  row.definition = update.definition;
  row.updated_at = s.now;
  ++row.revision;
  if (!update.request.empty()) row.last_request = update.request;
  return conclude(s, *job);
}

result<bool> decide(scheduler_step& s, const remove_job& remove) {
  auto* job = find_living(s.state, remove.id);
  if (!job) return false;
  job->row.removed_at = s.now;
  job->row.next_due.reset();
  conclude(s, *job);
  return true;
}

result<done> decide(scheduler_step& s, const forget_answer& forget) {
  const auto found = s.state.jobs.find(forget.job);
  if (found == s.state.jobs.end()) return done{};
  if (auto& last = found->second.row.last_run; last && last->run == forget.run) {
    last->detail.clear();
    conclude(s, found->second);
  }
  return done{};
}

result<run_job::response> decide(scheduler_step& s, const run_job& request) {
  const auto key = request.request.empty() ? std::to_string(s.serials.next()) : request.request;
  run_id run{fmt::format("cron:{}:manual-{}", request.id, key)};
  if (done_already(s.state, request.id, request.request)) return run;
  auto* job = find_living(s.state, request.id);
  if (!job) return no_such_job(request.id);
  auto& row = job->row;
  const bool ran = (row.open_run && row.open_run->run == run) || (row.last_run && row.last_run->run == run);
  if (ran) return run;
  if (s.phase != gateway_phase::serving) return failure(error_code::restarting, "the gateway is restarting");
  if (row.open_run) return run_refusal::already_running;
  // What is due runs by itself.
  if (request.condition == run_condition::due) return run_refusal::not_due;
  if (request.condition == run_condition::if_enabled && !row.definition.enabled) return run_refusal::disabled;
  if (!request.request.empty()) row.last_request = request.request;
  begin_run(s, *job, run, s.now);
  conclude(s, *job);
  return run;
}

} // namespace holdfast
