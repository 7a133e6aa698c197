// From a due instant to its record.
#include "actors/scheduler/moves.hpp"
#include "actors/scheduler/schedule.hpp"
#include "messages/session.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// So that a backlog of jobs never makes other commits wait long.
constexpr std::size_t changes_per_step = 500;
constexpr std::size_t max_detail_bytes = 2000;

run_id run_for(const job_id& job, wall_time due) {
  return {fmt::format("cron:{}:{}", job, due.time_since_epoch().count())};
}

std::string time_text(const schedule& when, wall_time time) {
  return cctz::format("%a %Y-%m-%d %H:%M:%S %Ez", time, find_zone(when.zone).value_or(cctz::utc_time_zone()));
}

std::optional<wall_time> when_to_attend(const scheduled_job& job) {
  const auto& row = job.row;
  if (row.removed_at)
    return row.open_run ? std::nullopt : std::optional{*row.removed_at + removed_job_retention};
  // Skipping would cost a job its run after downtime, or its only one. So it waits for the open run to end.
  if (row.open_run && (job.inherited_run || row.definition.when.kind == schedule_kind::at))
    return std::nullopt;
  return row.next_due;
}

void place_in_agenda(scheduler_state& state, scheduled_job& job) {
  if (job.attend_at) state.agenda.erase({*job.attend_at, job.row.id});
  job.attend_at = when_to_attend(job);
  if (job.attend_at) state.agenda.emplace(*job.attend_at, job.row.id);
}

void keep_record(scheduler_step& s, job_row& row, job_run_row& run, job_run_status status,
                 std::string_view detail) {
  run.number = ++row.records;
  run.status = status;
  run.ended_at = s.now;
  run.detail = first_bytes(detail, max_detail_bytes);
  s.write(put(run));
  if (run.number > records_kept_per_job)
    s.write(erase<job_run_row>(row.id, run.number - records_kept_per_job));
}

void skip(scheduler_step& s, job_row& row, wall_time due, std::string_view reason) {
  job_run_row run{.job = row.id, .run = run_for(row.id, due), .due = due, .started_at = s.now};
  keep_record(s, row, run, job_run_status::skipped, reason);
}

void end_run(scheduler_step& s, scheduled_job& job, job_run_status status, std::string_view detail) {
  auto& row = job.row;
  auto& run = row.last_run.emplace(*std::exchange(row.open_run, std::nullopt));
  job.inherited_run = false;
  s.state.open_runs.erase(run.run);
  keep_record(s, row, run, status, detail);
  if (row.definition.when.kind != schedule_kind::at || row.next_due || !row.definition.enabled) return;
  row.definition.enabled = false;
  ++row.revision;
  if (status == job_run_status::ok && row.definition.delete_after_run && !row.removed_at)
    row.removed_at = s.now;
}

session_key own_session(const job_row& row, const run_id& run) {
  return {fmt::format("agent:{}:cron:{}:run:{}", row.definition.agent, row.id,
                      run.value.substr(run.value.rfind(':') + 1))};
}

void hand_to_session(scheduler_step& s, job_row& row, std::optional<chat_route> route) {
  const auto& job = row.definition;
  auto& run = *row.open_run;
  run.status = job_run_status::running;
  run.session = job.session.value_or(own_session(row, run.run));
  run.route = route;
  // The heading also keeps a text that begins with a slash from being taken for a command.
  auto text = fmt::format(
      "[Scheduled job \"{}\", due {}.{}]\n{}", job.name, time_text(job.when, run.due),
      job.announce ? " Your answer is sent to the user; answer NO_REPLY to send nothing." : "", job.text);
  s.hand_off({actor_kind::session, run.session->value},
             submit{.run = run.run,
                    .blocks = {text_block{std::move(text)}},
                    .claim = {.source = turn_source::schedule,
                              .owner = true,
                              .route = std::move(route),
                              .report_to = address{actor_kind::scheduler, scheduler_name}},
                    .options = job.options,
                    .kind = job.when.kind == schedule_kind::at ? turn_kind::one_shot : turn_kind::message});
}

void start(scheduler_step& s, scheduled_job& job) {
  auto& row = job.row;
  const auto& announce = row.definition.announce;
  if (!s.config.agents.contains(row.definition.agent))
    end_run(s, job, job_run_status::skipped,
            fmt::format("the config has no agent \"{}\"", row.definition.agent));
  else if (announce && !announce->conversation.empty() && s.config.channels.contains(announce->channel))
    hand_to_session(s, row, announce);
  else if (announce && announce->conversation.empty() && !s.config.channels.empty())
    s.act({row.id, row.open_run->run, row.definition.agent, announce->channel});
  else
    hand_to_session(s, row, std::nullopt);
}

/// Of all the instants that have come, only the latest runs.
void fire(scheduler_step& s, scheduled_job& job) {
  auto& row = job.row;
  const auto& when = row.definition.when;
  const auto latest = latest_due(when, *row.next_due, s.now);
  auto missed = row.next_due;
  for (int count = 0; missed && *missed < latest; ++count, missed = next_due(when, *missed)) {
    if (count == missed_records_per_gap) {
      skip(s, row, *missed,
           fmt::format("missed, as was every later time before {}", time_text(when, latest)));
      break;
    }
    skip(s, row, *missed,
         "missed while the gateway or the job could not run; only the latest missed time runs");
  }
  row.settled_until = std::max(row.settled_until, latest);
  row.next_due = next_due(when, latest);
  if (row.open_run)
    skip(s, row, latest, "the run before it was still going");
  else
    begin_run(s, job, run_for(row.id, latest), latest);
  save_job(s, job);
}

void forget(scheduler_step& s, const job_id& id) {
  s.write(erase<job_run_row>(id));
  s.write(erase<job_row>(id));
  s.state.jobs.erase(id);
}

void work_through_agenda(scheduler_step& s) {
  auto& agenda = s.state.agenda;
  while (!agenda.empty() && agenda.begin()->first <= s.now && s.changes.size() < changes_per_step) {
    auto& job = s.state.jobs.at(agenda.begin()->second);
    if (job.row.removed_at)
      forget(s, agenda.extract(agenda.begin()).value().second);
    else
      fire(s, job);
  }
}

void delete_spent_sessions(scheduler_step& s) {
  auto& spent = s.state.spent_sessions;
  while (!spent.empty() && spent.begin()->ended_at + s.config.run_session_retention <= s.now &&
         s.changes.size() < changes_per_step) {
    const auto row = spent.extract(spent.begin()).value();
    s.write(erase<spent_session_row>(row.ended_at, row.session));
    s.hand_off({actor_kind::session, row.session.value}, delete_session{});
  }
}

job_run_status status_of(turn_outcome outcome) {
  switch (outcome) {
    case turn_outcome::answered:
    case turn_outcome::silent:
    case turn_outcome::merged:
      return job_run_status::ok;
    case turn_outcome::failed_closed:
      return job_run_status::interrupted;
    case turn_outcome::aborted:
    case turn_outcome::failed:
    case turn_outcome::timed_out:
      break;
  }
  return job_run_status::failed;
}

/// An announcement with no chat to go to is put where the user will see it.
void leave_note(scheduler_step& s, const job_definition& job, const run_id& run, std::string_view text) {
  const auto session = job.origin.value_or(session_key{fmt::format("agent:{}:main", job.agent)});
  s.hand_off({actor_kind::session, session.value},
             submit{.run = {run.value + ":note"},
                    .blocks = {text_block{fmt::format("[Scheduled job \"{}\"]\n{}", job.name, text)}},
                    .claim = {.source = turn_source::schedule},
                    .kind = turn_kind::note});
}

/// A gateway that is now forgotten may have run whatever fell due between a backup and its restore. A run
/// that a session already has is ended by that session.
void pass_over_restored_work(scheduler_step& s, scheduled_job& job) {
  auto& row = job.row;
  // Once changed, a job is no longer as the copy had it, whatever the clock has done since.
  if (!s.restore.boot || row.updated_at > s.restore.copied_at) return;
  const bool starting = row.open_run && row.open_run->status == job_run_status::starting &&
                        row.open_run->started_at <= s.restore.copied_at;
  const bool due = row.next_due && s.restore.came_after(*row.next_due);
  if (!starting && !due) return;
  constexpr std::string_view reason =
      "Not run: the gateway has been restored from a backup, and may have run it after that backup was made.";
  const auto& when = row.definition.when;
  const bool one_shot = when.kind == schedule_kind::at;
  if (one_shot)
    leave_note(s, row.definition, due ? run_for(row.id, *row.next_due) : row.open_run->run, reason);
  if (starting) end_run(s, job, job_run_status::interrupted, reason);
  if (due) {
    const auto latest = latest_due(when, *row.next_due, s.restore.restored_at);
    skip(s, row, *row.next_due,
         latest == *row.next_due
             ? std::string{reason}
             : fmt::format("{} Nor was any later time up to {}.", reason, time_text(when, latest)));
    row.settled_until = std::max(row.settled_until, latest);
    row.next_due = next_due(when, latest);
    if (one_shot && std::exchange(row.definition.enabled, false)) ++row.revision;
  }
  s.write(put(row));
}

/// A look-up changes nothing, so one whose answer may be lost is simply made again.
void repeat_look_ups(scheduler_step& s) {
  std::vector<scheduled_job*> starting;
  for (const auto& [run, id] : s.state.open_runs)
    if (auto& job = s.state.jobs.at(id); job.row.open_run->status == job_run_status::starting)
      starting.push_back(&job);
  for (auto* job : starting) {
    start(s, *job);
    save_job(s, *job);
  }
}

} // namespace

void save_job(scheduler_step& s, scheduled_job& job) {
  place_in_agenda(s.state, job);
  s.write(put(job.row));
}

void begin_run(scheduler_step& s, scheduled_job& job, run_id run, wall_time due) {
  s.state.open_runs.emplace(run, job.row.id);
  job.row.open_run = job_run_row{.job = job.row.id, .run = std::move(run), .due = due, .started_at = s.now};
  start(s, job);
}

void attend(scheduler_step& s) {
  auto& state = s.state;
  state.wake_at.reset();
  if (s.phase != gateway_phase::serving) return;
  if (s.config.schedules_enabled) work_through_agenda(s);
  delete_spent_sessions(s);
  if (state.agenda.empty() && state.spent_sessions.empty() && state.open_runs.empty()) return;
  auto wait = clock_check_interval;
  if (s.config.schedules_enabled && !state.agenda.empty())
    wait = std::min(wait, age(s.now, state.agenda.begin()->first));
  if (s.changes.size() >= changes_per_step) wait = {};
  state.wake_at = s.steady_now + wait;
}

void decide(scheduler_step& s, restored) {
  for (auto& [id, job] : s.state.jobs) {
    pass_over_restored_work(s, job);
    job.inherited_run = job.row.open_run.has_value();
    if (job.row.open_run) s.state.open_runs.emplace(job.row.open_run->run, id);
    place_in_agenda(s.state, job);
  }
  decide(s, ticked{});
}

void decide(scheduler_step& s, ticked) {
  if (s.phase == gateway_phase::serving) repeat_look_ups(s);
  attend(s);
}

void decide(scheduler_step& s, const route_found& found) {
  if (s.state.open_runs.contains(found.run) && s.phase == gateway_phase::serving) {
    auto& job = s.state.jobs.at(found.job);
    const bool usable = found.route && s.config.channels.contains(found.route->channel);
    if (job.row.open_run->status == job_run_status::starting) {
      hand_to_session(s, job.row, usable ? found.route : std::nullopt);
      save_job(s, job);
    }
  }
  attend(s);
}

void decide(scheduler_step& s, const turn_ended& turn) {
  if (const auto open = s.state.open_runs.find(turn.run); open != s.state.open_runs.end()) {
    auto& job = s.state.jobs.at(open->second);
    const bool isolated = turn.session.value.contains(fmt::format(":cron:{}:run:", job.row.id));
    const bool has_news =
        turn.outcome != turn_outcome::silent && turn.outcome != turn_outcome::aborted && !turn.text.empty();
    if (isolated && has_news && job.row.definition.announce && !job.row.open_run->route)
      leave_note(s, job.row.definition, turn.run, turn.text);
    if (isolated) s.write(put(*s.state.spent_sessions.insert({s.now, turn.session}).first));
    end_run(s, job, status_of(turn.outcome),
            turn.outcome == turn_outcome::aborted ? "the run was aborted" : turn.text);
    save_job(s, job);
  }
  attend(s);
}

activity activity_of(const scheduler_state& state, gateway_phase phase) {
  if (!state.wake_at || phase != gateway_phase::serving) return {};
  return {.doing = "waiting for the next job", .wake_at = state.wake_at};
}

} // namespace holdfast
