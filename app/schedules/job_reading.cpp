#include "actors/scheduler/schedule.hpp"
#include "app/io/json_fields.hpp"
#include "app/io/time_text.hpp"
#include "app/schedules/job_wire.hpp"
#include "config/schema.hpp"
#include "messages/session_key.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

struct wire_schedule {
  std::string kind;
  std::string at;
  std::optional<duration> every_ms;
  std::optional<wall_time> anchor_ms;
  std::string expr;
  std::string tz;
};
BOOST_DESCRIBE_STRUCT(wire_schedule, (), (kind, at, every_ms, anchor_ms, expr, tz))

struct wire_payload {
  std::string kind;
  std::string message;
  std::string text;
  std::optional<std::string> model;
  std::optional<std::string> thinking;
  double timeout_seconds{};
  std::optional<std::vector<std::string>> tools_allow;
  bool tools_allow_is_default{};
};
BOOST_DESCRIBE_STRUCT(wire_payload, (),
                      (kind, message, text, model, thinking, timeout_seconds, tools_allow,
                       tools_allow_is_default))

struct wire_delivery {
  std::string mode = "announce";
  std::string channel;
  json::value to;
  json::value thread_id;
};
BOOST_DESCRIBE_STRUCT(wire_delivery, (), (mode, channel, to, thread_id))

struct wire_job {
  std::string name;
  std::string description;
  bool enabled = true;
  std::optional<bool> delete_after_run;
  std::string agent_id;
  std::string session_key;
  std::string session_target;
  wire_schedule schedule;
  wire_payload payload;
  wire_delivery delivery;
};
BOOST_DESCRIBE_STRUCT(wire_job, (),
                      (name, description, enabled, delete_after_run, agent_id, session_key, session_target,
                       schedule, payload, delivery))

[[noreturn]] void refuse(std::string message) {
  throw error{error_code::invalid, std::move(message)};
}

template <class T>
T required(result<T> outcome) {
  if (!outcome) refuse(std::move(outcome.error().message));
  return std::move(*outcome);
}

/// Its steps throw an `error`.
struct job_reader {
  const json::value& raw;
  wire_job wire;
  const job_author& author;
  const settings& config;
  wall_time now;
  job_definition job;

  void read_schedule() {
    const auto& [kind, at, every, anchor, expression, zone] = wire.schedule;
    if (kind == "at" || (kind.empty() && !at.empty()))
      job.when = {.kind = schedule_kind::at, .instant = required(read_instant(at, zone, now))};
    else if (kind == "every" || (kind.empty() && every))
      job.when = {
          .kind = schedule_kind::every, .instant = anchor.value_or(now), .interval = every.value_or(0s)};
    else if (kind == "cron" || (kind.empty() && !expression.empty()))
      job.when = {.kind = schedule_kind::cron,
                  .expression = expression,
                  .zone = zone.empty() ? config.agents.defaults.user_timezone : zone};
    else
      refuse("schedule.kind must be at, every or cron");
    for (const auto* key : {"trigger", "pacing", "delivery.completionDestination"})
      if (!value_at(raw, key).is_null()) refuse(fmt::format("a job's {} is not supported", key));
    job.delete_after_run = job.when.kind == schedule_kind::at && wire.delete_after_run.value_or(true);
  }

  void read_payload() {
    const auto& payload = wire.payload;
    if (!payload.kind.empty() && payload.kind != "agentTurn" && payload.kind != "systemEvent")
      refuse(fmt::format("payload.kind must be agentTurn or systemEvent, not {}",
                         first_bytes(payload.kind, 40)));
    const bool event = payload.kind.empty() ? payload.message.empty() : payload.kind == "systemEvent";
    job.payload = event ? job_payload::system_event : job_payload::agent_turn;
    job.text = payload.message.empty() || (event && !payload.text.empty()) ? payload.text : payload.message;
    if (payload.tools_allow && !payload.tools_allow_is_default &&
        std::ranges::count(*payload.tools_allow, "*") == 0)
      refuse("payload.toolsAllow cannot be enforced; give the job to an agent that has only those tools");
    if (payload.model)
      job.options.model = job.enabled ? required(config.find_model(*payload.model)).name : *payload.model;
    job.options.thinking = payload.thinking;
    if (payload.timeout_seconds < 0 || payload.timeout_seconds > 1e9)
      refuse("payload.timeoutSeconds must be from 0 to 1000000000");
    if (payload.timeout_seconds > 0)
      job.options.timeout = duration{std::llround(std::ceil(payload.timeout_seconds * 1000))};
  }

  /// Without a word from its author, a reminder goes on in the conversation that asked for it.
  std::string default_target() const {
    if (author.session && (job.when.kind == schedule_kind::at || job.payload == job_payload::system_event))
      return "current";
    return job.payload == job_payload::system_event ? "main" : "isolated";
  }

  void read_session() {
    job.agent = wire.agent_id.empty() ? config.default_agent : agent_id{lowercase(wire.agent_id)};
    if (author.session && wire.agent_id.empty()) job.agent = agent_of(*author.session);
    job.origin =
        wire.session_key.empty() ? author.session : required(parse_session_key(wire.session_key, job.agent));
    if (job.origin && wire.agent_id.empty()) job.agent = agent_of(*job.origin);
    if (author.session && agent_of(*author.session) != job.agent)
      refuse("an agent can only schedule jobs for itself");
    if (job.origin && agent_of(*job.origin) != job.agent)
      refuse("sessionKey is not a session of the job's agent");
    // The session of a subagent or of an isolated run does not last.
    if (job.origin && kind_of(*job.origin) != session_kind::direct) job.origin.reset();

    const auto target = wire.session_target.empty() ? default_target() : wire.session_target;
    if (target == "main")
      job.session = required(parse_session_key("main", job.agent));
    else if (target == "current")
      job.session = job.origin;
    else if (target.starts_with("session:"))
      job.session = required(parse_session_key(target.substr(8), job.agent));
    else if (target != "isolated")
      refuse("sessionTarget must be main, isolated, current or session:KEY");
  }

  /// A target is an id, or `CHANNEL:ID`, and may end in `:topic:ID`.
  void read_delivery() {
    const auto& delivery = wire.delivery;
    if (delivery.mode == "none") return;
    if (delivery.mode != "announce") refuse("delivery.mode must be announce or none");
    chat_route route{delivery.channel == "last" ? "" : lowercase(delivery.channel),
                     text_at(raw, "delivery.to"), text_at(raw, "delivery.threadId")};
    auto& to = route.conversation;
    for (const auto& name : channel_names())
      if (to.starts_with(name + ':') && (route.channel.empty() || route.channel == name)) {
        route.channel = name;
        to.erase(0, name.size() + 1);
      }
    if (to.starts_with("channel:")) to.erase(0, 8);
    if (const auto topic = to.find(":topic:"); topic != std::string::npos) {
      route.thread = to.substr(topic + 7);
      to.resize(topic);
    }
    const auto channels = enabled_channels(config);
    if (route.channel.empty() && author.route) route.channel = author.route->channel;
    if (route.channel.empty() && !to.empty() && channels.size() == 1) route.channel = *channels.begin();
    if (route.channel.empty() && !to.empty()) refuse("delivery.to needs a delivery.channel");
    job.announce =
        to.empty() && author.route && author.route->channel == route.channel ? *author.route : route;
  }
};

} // namespace

result<wall_time> read_instant(std::string_view text, const std::string& zone, wall_time now) {
  text = trim(text);
  auto instant = parse_iso_time(text);
  if (!instant) {
    const auto span = parse_duration(text.substr(text.starts_with('+') ? 1 : 0));
    if (span && std::isalpha(static_cast<unsigned char>(text.back()))) return now + *span;
    return instant;
  }
  if (zone.empty() || text.find_first_of("Zz+-", 10) != std::string_view::npos) return instant;
  return find_zone(zone).transform([&](const cctz::time_zone& place) -> wall_time {
    return cctz::convert(cctz::convert(*instant, cctz::utc_time_zone()), place);
  });
}

result<job_definition> read_job(const json::value& wire, const job_author& author, const settings& config,
                                wall_time now) try {
  job_reader reader{wire, required(from_json<wire_job>(wire)), author, config, now};
  auto& job = reader.job;
  job.description = reader.wire.description;
  job.enabled = reader.wire.enabled;
  reader.read_schedule();
  reader.read_payload();
  reader.read_session();
  reader.read_delivery();
  const auto text = trim(job.text);
  job.name = reader.wire.name.empty() ? first_bytes(text.substr(0, text.find('\n')), 60) : reader.wire.name;
  if (text.empty()) refuse("a job needs a payload.message or a payload.text");
  return std::move(job);
} catch (const error& fault) {
  return std::unexpected{fault};
}

} // namespace holdfast
