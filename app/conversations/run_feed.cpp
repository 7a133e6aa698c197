#include "app/conversations/run_feed.hpp"

#include "app/conversations/wire_shapes.hpp"

namespace holdfast {

namespace {

/// An answer that is whole sooner than this is sent once, as its `final`.
constexpr duration delta_interval = 20ms;
constexpr std::size_t delta_bytes_per_millisecond = 128;
constexpr std::size_t growth_fraction = 8;

json::object tool_output(const std::string& text) {
  json::object output;
  output["content"].emplace_array().push_back({{"type", "text"}, {"text", text}});
  return output;
}

} // namespace

bool is_delta_due(std::size_t text_bytes, std::size_t unsent_bytes, duration since_last) {
  return since_last >= delta_interval / 2 &&
         (unsent_bytes * growth_fraction >= text_bytes ||
          static_cast<std::size_t>(since_last.count()) * delta_bytes_per_millisecond >= text_bytes);
}

bool is_failure(turn_outcome outcome) {
  return outcome == turn_outcome::failed || outcome == turn_outcome::timed_out ||
         outcome == turn_outcome::failed_closed;
}

run_feed::run_feed(gateway_context& gateway) : gateway_(gateway), timer_(gateway.io) {
  gateway.events.insert(gateway.events.end(), {"chat", "agent", "sessions.changed"});
  gateway.on_event.add(
      [this](const gateway_event& event) { std::visit([this](const auto& which) { on(which); }, event); });
}

const std::string* run_feed::text_of(const run_id& run) const {
  const auto found = runs_.find(run);
  return found == runs_.end() ? nullptr : &found->second.text;
}

run_feed::live_run& run_feed::track(const run_ref& of) {
  const auto [item, fresh] = runs_.try_emplace(of.run);
  if (fresh) item->second.of = of;
  return item->second;
}

void run_feed::start_over(live_run& run) {
  run.replaced = run.shown;
  run.text.clear();
  run.sent = 0;
}

void run_feed::on(const run_started& event) {
  auto& run = track(event.of);
  // A client may hold text of this run from before a restart.
  run.shown |= event.resumed;
  send_phase(run, "start", {{"startedAt", to_json(wall_now())}, {"resumed", event.resumed}});
}

void run_feed::on(const run_text& event) {
  auto& run = track(event.of);
  if (event.replace) start_over(run);
  if (run.text.empty()) run.last_delta = std::chrono::steady_clock::now();
  run.text += event.text;
  behind_.insert(&run);
  schedule_deltas();
}

void run_feed::schedule_deltas() {
  if (behind_.empty() || std::exchange(timer_set_, true)) return;
  timer_.expires_after(delta_interval);
  timer_.async_wait([this](auto cancelled) {
    if (cancelled) return;
    timer_set_ = false;
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(behind_, [&](live_run* run) {
      const bool due = is_delta_due(run->text.size(), run->text.size() - run->sent,
                                    std::chrono::floor<duration>(now - run->last_delta));
      if (due) send_delta(*run);
      return due;
    });
    schedule_deltas();
  });
}

void run_feed::send_delta(live_run& run, bool to_chat) {
  if (run.sent == run.text.size() && !run.replaced) return;
  const auto added = std::string_view{run.text}.substr(run.sent);
  const auto marked = [&](json::object payload) {
    if (run.replaced) payload.emplace("replace", true);
    return payload;
  };
  if (gateway_.clients.wants(topic::agent_streams))
    send_agent(run, topic::agent_streams, "assistant", marked({{"text", run.text}, {"delta", added}}));
  if (to_chat && gateway_.clients.wants(topic::everyone))
    send_chat(run, "delta",
              marked({{"deltaText", added}, {"message", assistant_message(run.text, wall_now())}}));
  run.sent = run.text.size();
  run.shown = true;
  run.replaced = false;
  run.last_delta = std::chrono::steady_clock::now();
}

void run_feed::on(const tool_event& event) {
  auto& run = track(event.of);
  send_delta(run);
  // The step's text is now in the transcript.
  run.text.clear();
  run.sent = 0;
  if (!gateway_.clients.wants(topic::tool_events)) return;
  json::object data{{"phase", name_of(event.phase)}, {"name", event.name}, {"toolCallId", event.block_id}};
  if (event.phase == tool_phase::start) data.emplace("args", event.arguments);
  if (event.phase == tool_phase::update) data.emplace("partialResult", tool_output(event.text));
  if (event.phase == tool_phase::result)
    data.insert({{"result", tool_output(event.text)}, {"isError", event.is_error}});
  send_agent(run, topic::tool_events, "tool", std::move(data));
}

void run_feed::on(const run_ended& event) {
  auto& run = track(event.of);
  // A client that has been adding up deltas gets the rest, which need not have been streamed.
  if (event.outcome == turn_outcome::answered &&
      (run.shown || gateway_.clients.wants(topic::agent_streams))) {
    if (run.sent == 0 || !event.text.starts_with(std::string_view{run.text}.substr(0, run.sent)))
      start_over(run);
    run.text = event.text;
    send_delta(run, run.shown);
  }
  const bool failed = is_failure(event.outcome);
  const bool aborted = event.outcome == turn_outcome::aborted;
  json::object payload;
  if (!event.text.empty()) payload.emplace("message", assistant_message(event.text, event.ended_at));
  if (event.usage && !aborted) payload.emplace("usage", usage_shape(*event.usage));
  if (failed)
    payload.insert({{"errorMessage", event.text},
                    {"errorKind", event.outcome == turn_outcome::timed_out ? "timeout" : "unknown"}});
  payload.emplace("stopReason", failed              ? name_of(event.outcome)
                                : aborted           ? "rpc"
                                : event.merged_into ? "merged"
                                                    : "stop");
  send_chat(run, failed ? "error" : aborted ? "aborted" : "final", std::move(payload));
  json::object details{{"endedAt", to_json(event.ended_at)}, {"outcome", name_of(event.outcome)}};
  if (failed) details.emplace("error", event.text);
  send_phase(run, failed ? "error" : "end", std::move(details));
  behind_.erase(&run);
  runs_.erase(event.of.run);
}

void run_feed::on(const session_changed& event) {
  const auto* reason = event.reason == session_change::patched ? "patch"
                       : event.reason == session_change::reset ? "reset"
                                                               : "delete";
  gateway_.broadcast("sessions.changed",
                     {{"sessionKey", event.session.value}, {"reason", reason}, {"ts", to_json(wall_now())}},
                     scope::read, topic::session_changes);
}

void run_feed::send_chat(live_run& run, std::string_view state, json::object payload) {
  payload.insert({{"runId", run.of.run.value},
                  {"sessionKey", run.of.session.value},
                  {"agentId", agent_of(run.of.session).value},
                  {"seq", ++run.sequence},
                  {"state", state}});
  gateway_.broadcast("chat", json::value(std::move(payload)));
}

void run_feed::send_agent(live_run& run, topic about, std::string_view stream, json::object data) {
  gateway_.broadcast("agent",
                     {{"runId", run.of.run.value},
                      {"sessionKey", run.of.session.value},
                      {"seq", ++run.sequence},
                      {"ts", to_json(wall_now())},
                      {"stream", stream},
                      {"data", std::move(data)}},
                     scope::read, about);
}

void run_feed::send_phase(live_run& run, std::string_view phase, json::object details) {
  if (gateway_.clients.wants(topic::session_changes))
    gateway_.broadcast("sessions.changed",
                       {{"sessionKey", run.of.session.value},
                        {"runId", run.of.run.value},
                        {"phase", phase},
                        {"ts", to_json(wall_now())}},
                       scope::read, topic::session_changes);
  if (!gateway_.clients.wants(topic::tool_events)) return;
  details.emplace("phase", phase);
  send_agent(run, topic::tool_events, "lifecycle", std::move(details));
}

} // namespace holdfast
