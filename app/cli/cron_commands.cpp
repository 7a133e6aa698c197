#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "messages/duration_text.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

std::string schedule_text(const json::value& when) {
  const auto kind = text_at(when, "kind");
  if (kind == "every") return "every " + duration_text(duration{number_at(when, "everyMs")});
  if (kind == "at") return "once";
  return std::string{trim(text_at(when, "expr") + ' ' + text_at(when, "tz"))};
}

void copy_options(invocation& call, json::object& into,
                  std::initializer_list<std::pair<std::string_view, std::string_view>> options) {
  for (const auto& [option, key] : options)
    if (call.has(option)) into[key] = call.text(option);
}

/// The parts of a job that the options give.
json::object job_from_options(invocation& call, int least) {
  const auto demand = [&](std::initializer_list<std::string_view> options) {
    const auto given = std::ranges::count_if(options, [&](auto name) { return call.has(name); });
    if (given < least || given > 1)
      throw command_failure(fmt::format("give one of --{}", fmt::join(options, ", --")), exit_status::usage);
  };
  demand({"at", "every", "cron"});
  demand({"message", "system-event"});
  if (call.has("tz") && !call.has("at") && !call.has("cron"))
    throw command_failure("--tz goes with --at or --cron", exit_status::usage);

  json::object job;
  json::object when;
  json::object payload;
  json::object delivery;
  copy_options(
      call, job,
      {{"name", "name"}, {"description", "description"}, {"agent", "agentId"}, {"session", "sessionTarget"}});
  copy_options(call, when, {{"at", "at"}, {"cron", "expr"}, {"tz", "tz"}});
  copy_options(
      call, payload,
      {{"message", "message"}, {"system-event", "text"}, {"model", "model"}, {"thinking", "thinking"}});
  copy_options(call, delivery, {{"channel", "channel"}, {"to", "to"}, {"thread-id", "threadId"}});
  if (call.has("every")) when["everyMs"] = call.time_span("every", {}).count();
  if (call.has("timeout-seconds")) payload["timeoutSeconds"] = call.number("timeout-seconds", 0);
  if (call.has("message") || call.has("system-event"))
    payload["kind"] = call.has("message") ? "agentTurn" : "systemEvent";
  if (call.has("no-deliver") && (call.has("announce") || !delivery.empty()))
    throw command_failure("--no-deliver goes with no other option about delivery", exit_status::usage);
  if (call.has("no-deliver"))
    delivery["mode"] = "none";
  else if (call.has("announce") || !delivery.empty())
    delivery["mode"] = "announce";
  if (call.has("disabled")) job["enabled"] = false;
  if (call.has("keep-after-run")) job["deleteAfterRun"] = false;
  if (!when.empty()) job["schedule"] = std::move(when);
  if (!payload.empty()) job["payload"] = std::move(payload);
  if (!delivery.empty()) job["delivery"] = std::move(delivery);
  return job;
}

void show_job(invocation& call, std::string_view verb, const json::value& job) {
  call.show(job, [&] {
    print_line(fmt::format("{} {} ({}). Next run: {}", verb, text_at(job, "id"), text_at(job, "name"),
                           time_at(job, "state.nextRunAtMs")));
  });
}

void update(invocation& call, json::object patch) {
  show_job(call, "Updated",
           call.request("cron.update", {{"id", call.text("id")}, {"patch", std::move(patch)}}));
}

void list_jobs(invocation& call) {
  json::array jobs;
  for (bool more = true; more;) {
    // By name, since the order of next runs can shift between two pages.
    const auto page = call.request(
        "cron.list", {{"includeDisabled", call.has("all")}, {"sortBy", "name"}, {"offset", jobs.size()}});
    std::ranges::copy(list_at(page, "jobs"), std::back_inserter(jobs));
    more = flag_at(page, "hasMore");
  }
  call.show({{"jobs", jobs}, {"total", jobs.size()}}, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const auto& job : jobs)
      rows.push_back({text_at(job, "id"), text_at(job, "name"), schedule_text(value_at(job, "schedule")),
                      flag_at(job, "enabled") ? time_at(job, "state.nextRunAtMs") : "disabled",
                      number_at(job, "state.runningAtMs") ? "running" : text_at(job, "state.lastRunStatus")});
    print_table({"ID", "NAME", "SCHEDULE", "NEXT", "LAST"}, rows, "No jobs.");
  });
}

void run_job_now(invocation& call) {
  const auto answer = call.request("cron.run", {{"id", call.text("id")}, {"mode", "force"}});
  const bool started = flag_at(answer, "enqueued");
  call.show(answer, [&] {
    if (started) print_line("Started " + text_at(answer, "runId"));
  });
  if (!started) throw command_failure("the job was not started: " + text_at(answer, "reason"));
}

void runs(invocation& call) {
  const auto page = call.request(
      "cron.runs", {{"id", call.text("job", call.text("id"))}, {"limit", call.number("limit", 50)}});
  call.show(page, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const auto& entry : list_at(page, "entries"))
      rows.push_back({time_at(entry, "runAtMs"), text_at(entry, "jobId"), text_at(entry, "status"),
                      duration_text(duration{number_at(entry, "durationMs")}),
                      std::string{first_bytes(text_at(entry, "summary") + text_at(entry, "error"), 100)}});
    print_table({"DUE", "JOB", "STATUS", "TOOK", "RESULT"}, rows, "No runs.");
  });
}

void remove_job(invocation& call) {
  const auto answer = call.request("cron.remove", {{"id", call.text("id")}});
  call.show(answer, [&] { print_line(flag_at(answer, "removed") ? "Removed." : "It was removed already."); });
}

} // namespace

void add_cron_commands(command_list& commands) {
  const std::vector<command_argument> id = {{"id", "The job"}};
  const std::vector<command_option> options = {
      {"name", "TEXT", "What to call it"},
      {"description", "TEXT", "What it is for"},
      {"at", "TIME", "Once: an ISO time, or a time from now such as 20m"},
      {"every", "DURATION", "At an interval, such as 1h"},
      {"cron", "EXPRESSION", "By the calendar, such as \"0 9 * * 1-5\""},
      {"tz", "ZONE", "The IANA zone of --cron or --at"},
      {"message", "TEXT", "What the agent is asked, by default in a new session each time"},
      {"system-event", "TEXT", "What the agent is told, by default in its main session"},
      {"session", "TARGET", "isolated, main or session:KEY"},
      {"agent", "ID", "The agent that runs it"},
      {"model", "MODEL", "Instead of the agent's own"},
      {"thinking", "LEVEL", "Instead of the agent's own"},
      {"timeout-seconds", "N", "The longest that a run may take"},
      {"announce", "", "Send the answer to a chat (the default)"},
      {"no-deliver", "", "Only record the answer"},
      {"channel", "NAME", "The channel to announce on"},
      {"to", "ID", "The chat to announce in; by default, the owner's latest direct one"},
      {"thread-id", "ID", "The thread or topic to announce in"},
      {"disabled", "", "Do not run it until it is enabled"},
      {"keep-after-run", "", "Keep an --at job after it has succeeded"}};
  const auto add = [](invocation& call) {
    show_job(call, "Added", call.request("cron.add", job_from_options(call, 1)));
  };
  commands.insert(commands.end(),
                  {{"cron", "Schedule jobs"},
                   {"cron add", "Add a job", {}, options, add},
                   {"cron list", "List the jobs", {}, {{"all", "", "Also the disabled ones"}}, list_jobs},
                   {"cron edit", "Change a job", id, options,
                    [](invocation& call) { update(call, job_from_options(call, 0)); }},
                   {"cron enable",
                    "Switch a job on",
                    id,
                    {},
                    [](invocation& call) { update(call, {{"enabled", true}}); }},
                   {"cron disable",
                    "Switch a job off",
                    id,
                    {},
                    [](invocation& call) { update(call, {{"enabled", false}}); }},
                   {"cron run", "Run a job now", id, {}, run_job_now},
                   {"cron runs",
                    "Show what became of each due time",
                    {{"job", "The job; by default, all", occurs::optional}},
                    {{"id", "ID", "The job, as an option"}, {"limit", "N", "How many, up to 200"}},
                    runs},
                   {"cron rm", "Remove a job", id, {}, remove_job}});
}

} // namespace holdfast
