#include "app/io/time_text.hpp"
#include "app/schedules/job_wire.hpp"

namespace holdfast {

namespace {

template <class T>
void set_if(json::object& object, std::string_view key, const T& value) {
  if (auto encoded = to_json(value); !encoded.is_null() && encoded != "") object[key] = std::move(encoded);
}

json::object schedule_to_wire(const schedule& when) {
  json::object wire{{"kind", name_of(when.kind)}};
  if (when.kind == schedule_kind::at) wire["at"] = iso_time(when.instant);
  if (when.kind == schedule_kind::every)
    wire.insert({{"everyMs", when.interval.count()}, {"anchorMs", to_json(when.instant)}});
  set_if(wire, "expr", when.expression);
  set_if(wire, "tz", when.zone);
  return wire;
}

json::object payload_to_wire(const job_definition& job) {
  json::object wire = job.payload == job_payload::system_event
                          ? json::object{{"kind", "systemEvent"}, {"text", job.text}}
                          : json::object{{"kind", "agentTurn"}, {"message", job.text}};
  set_if(wire, "model", job.options.model);
  set_if(wire, "thinking", job.options.thinking);
  if (job.options.timeout)
    wire["timeoutSeconds"] = std::chrono::ceil<std::chrono::seconds>(*job.options.timeout).count();
  return wire;
}

json::object delivery_to_wire(const std::optional<chat_route>& announce) {
  if (!announce) return {{"mode", "none"}};
  json::object wire{{"mode", "announce"},
                    {"channel", announce->channel.empty() ? "last" : announce->channel}};
  set_if(wire, "to", announce->conversation);
  set_if(wire, "threadId", announce->thread);
  return wire;
}

std::string target_of(const job_definition& job) {
  if (!job.session) return "isolated";
  return job.session->value == fmt::format("agent:{}:main", job.agent) ? "main"
                                                                       : "session:" + job.session->value;
}

/// The protocol has no status for an interrupted run. It is an error whose completion is unknown.
std::string_view status_to_wire(job_run_status status) {
  return status == job_run_status::ok || status == job_run_status::skipped ? name_of(status) : "error";
}

std::string error_of(const job_run_row& run) {
  if (run.status == job_run_status::ok) return {};
  return (run.status == job_run_status::interrupted ? "interrupted: " : "") + run.detail;
}

duration duration_of(const job_run_row& run) {
  return age(run.started_at, run.ended_at.value_or(run.started_at));
}

json::object state_to_wire(const job_row& job) {
  json::object wire;
  set_if(wire, "nextRunAtMs", job.next_due);
  if (job.open_run) wire["runningAtMs"] = to_json(job.open_run->started_at);
  if (!job.last_run) return wire;
  wire["lastRunAtMs"] = to_json(job.last_run->started_at);
  wire["lastRunStatus"] = status_to_wire(job.last_run->status);
  wire["lastDurationMs"] = duration_of(*job.last_run).count();
  set_if(wire, "lastError", error_of(*job.last_run));
  return wire;
}

} // namespace

json::object job_to_wire(const job_row& job) {
  const auto& definition = job.definition;
  json::object wire{{"id", job.id.value},
                    {"name", definition.name},
                    {"enabled", definition.enabled},
                    {"agentId", definition.agent.value},
                    {"createdAtMs", to_json(job.created_at)},
                    {"updatedAtMs", to_json(job.updated_at)},
                    {"configRevision", std::to_string(job.revision)},
                    {"schedule", schedule_to_wire(definition.when)},
                    {"sessionTarget", target_of(definition)},
                    {"wakeMode", "now"},
                    {"payload", payload_to_wire(definition)},
                    {"delivery", delivery_to_wire(definition.announce)},
                    {"state", state_to_wire(job)}};
  set_if(wire, "description", definition.description);
  set_if(wire, "sessionKey", definition.origin);
  if (definition.when.kind == schedule_kind::at) wire["deleteAfterRun"] = definition.delete_after_run;
  return wire;
}

json::object run_to_wire(const job_run_row& run) {
  json::object wire{
      {"ts", to_json(run.ended_at)},           {"jobId", run.job.value}, {"action", "finished"},
      {"status", status_to_wire(run.status)},  {"runId", run.run.value}, {"runAtMs", to_json(run.due)},
      {"durationMs", duration_of(run).count()}};
  if (run.status != job_run_status::skipped)
    wire["completionStatus"] = run.status == job_run_status::ok       ? "succeeded"
                               : run.status == job_run_status::failed ? "failed"
                                                                      : "unknown";
  if (run.status == job_run_status::ok) set_if(wire, "summary", run.detail);
  set_if(wire, "error", error_of(run));
  set_if(wire, "sessionKey", run.session);
  return wire;
}

json::object patched_job(const job_row& job, const json::object& patch) {
  auto wire = job_to_wire(job);
  for (const auto& [key, value] : patch) {
    if ((key != "payload" && key != "delivery") || !value.is_object()) {
      wire[key] = value;
      continue;
    }
    auto& merged = wire[key].as_object();
    const auto& changes = value.get_object();
    // One text replaces the other, and a thread or a chat means nothing in another place.
    for (const auto* name : {"message", "text"})
      if (changes.contains("message") || changes.contains("text")) merged.erase(name);
    if (changes.contains("channel") && merged["channel"] != changes.at("channel")) merged.erase("to");
    if (changes.contains("to") || !merged.contains("to")) merged.erase("threadId");
    for (const auto& [name, change] : changes) merged[name] = change;
  }
  return wire;
}

} // namespace holdfast
