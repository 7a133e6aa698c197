// `holdfast gateway ...`
#include <fmt/ranges.h>

#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/gateway/process.hpp"
#include "app/gateway/version.hpp"
#include "app/io/time_text.hpp"
#include "app/plugins/loader.hpp"
#include "config/settings.hpp"
#include "persistence/schema.hpp"

namespace holdfast {

namespace {

constexpr duration blocker_poll = 250ms;
constexpr duration comeback_time = 2min;
constexpr std::size_t blockers_shown = 10;

void run_in_foreground(invocation& call) {
  if (const auto outcome = run_gateway_process(call.paths()); !outcome)
    throw command_failure(outcome.error().message, outcome.error().code == error_code::invalid
                                                       ? exit_status::bad_config
                                                       : exit_status::failed);
}

void check(invocation& call) {
  or_fail(check_plugins(call.config().plugins), exit_status::bad_config);
  if (std::filesystem::exists(call.paths().database())) {
    database db{call.paths().database()};
    check_schema(db);
  }
  call.show({{"ok", true}, {"version", program_version()}}, [] {
    print_line(fmt::format("Holdfast {} accepts the config and the database.", program_version()));
  });
}

std::string blockers_in(const json::value& status) {
  std::string text;
  for (const auto& item : list_at(status, "blockers") | std::views::take(blockers_shown))
    text += fmt::format("\n  {}: {}", text_at(item, "actor.name"), text_at(item, "what"));
  if (const auto more = number_at(status, "blockerCount") - std::int64_t{blockers_shown}; more > 0)
    text += fmt::format("\n  and {} more", more);
  return text;
}

std::string span_at(const json::value& from, std::string_view path) {
  return duration_text(duration{number_at(from, path)});
}

void print_faults(const json::value& status) {
  if (flag_at(status, "breaker.tripped"))
    print_line(fmt::format(
        "Breaker:  tripped by repeated crashes; channels and other side services are held back until {}",
        local_time(wall_time{duration{number_at(status, "breaker.until")}})));
  for (const auto& [label, path] : {std::pair{"Storage: ", "storageFault"},
                                    {"Config:   edit refused:", "config.refused"},
                                    {"Update:   refused:", "update.refused"}})
    if (const auto fault = text_at(status, path); !fault.empty())
      print_line(fmt::format("{} {}", label, fault));
}

void status(invocation& call) {
  const auto answer = call.request("status");
  call.show(answer, [&] {
    print_line(fmt::format("Holdfast {} is {} at {}", text_at(answer, "version"), text_at(answer, "phase"),
                           text_at(answer, "url")));
    print_line(fmt::format("Process:  {}, up {}, boot {}{}", text_at(answer, "pid"),
                           span_at(answer, "uptimeMs"), text_at(answer, "boot.id"),
                           flag_at(answer, "boot.unclean") ? ", after a crash" : ""));
    print_line("State:    " + text_at(answer, "stateDir"));
    print_line(fmt::format("Turns:    {} running, {} waiting", number_at(answer, "runningTurns"),
                           number_at(answer, "waitingTurns")));
    print_line(fmt::format("Clients:  {}", number_at(answer, "connections")));
    if (text_at(answer, "phase") == "draining")
      print_line(fmt::format("Drain:    {}; at most {} left{}", text_at(answer, "health.stopping.reason"),
                             span_at(answer, "drainLeft"), blockers_in(answer)));
    print_faults(answer);
  });
}

void health(invocation& call) {
  const auto answer = call.request("health");
  call.show(answer, [&] {
    print_line(
        flag_at(answer, "ready")
            ? "Ready."
            : fmt::format("Not ready: {}.",
                          fmt::join(or_fail(from_json<std::vector<std::string>>(value_at(answer, "failing"))),
                                    ", ")));
    print_faults(answer);
  });
  if (!flag_at(answer, "ready")) throw command_failure("");
}

void call_method(invocation& call) {
  const auto params = parse_json(call.text("params", "{}"));
  if (!params || !params->is_object())
    throw command_failure("--params must be a JSON object", exit_status::usage);
  const auto patience = call.time_span("timeout", 60s);
  print_json(or_fail(call.gateway().call(call.text("method"), params->as_object(), patience)));
}

/// Says what the drain waits for, until the gateway hangs up.
void follow_drain(invocation& call) {
  auto& gateway = call.gateway();
  std::string shown;
  while (gateway.connected()) {
    const auto status = gateway.call("status").value_or(nullptr);
    if (const auto waiting = blockers_in(status);
        text_at(status, "phase") == "draining" && !waiting.empty() &&
        waiting != std::exchange(shown, waiting) && !call.has("json"))
      print_line(fmt::format("Waiting up to {} for:{}", span_at(status, "drainLeft"), waiting));
    const auto next_look = std::chrono::steady_clock::now() + blocker_poll;
    while (std::chrono::steady_clock::now() < next_look && gateway.next_frame(blocker_poll)) continue;
  }
}

/// Returns whether the gateway has gone down. A command that an agent runs does not wait for that, since the
/// drain waits for the command.
bool drain(invocation& call, std::string_view method) {
  json::object params{{"reason", call.text("reason")},
                      {"skipDeferral", call.has("force")},
                      {"waitMs", to_json(call.time_span("wait", default_drain_budget))}};
  const auto agents_call = process_environment("HOLDFAST_CALL_ID");
  if (agents_call)
    params.insert(
        {{"callId", *agents_call}, {"sessionKey", process_environment("HOLDFAST_SESSION_KEY").value_or("")}});
  const auto answer = call.request(method, std::move(params));
  const bool current = text_at(answer, "status") == "up-to-date";
  if (current || agents_call) {
    call.show(answer, [&] {
      print_line(current ? "The installed program is already running."
                         : "The gateway will do so once this command has ended.");
    });
    return false;
  }
  follow_drain(call);
  return true;
}

void stop(invocation& call) {
  if (drain(call, "gateway.stop.request"))
    call.show({{"ok", true}, {"status", "stopped"}}, [] { print_line("Stopped."); });
}

void restart(std::string_view method, invocation& call) {
  if (!drain(call, method)) return;
  const auto client = call.reconnect(comeback_time);
  const auto status = or_fail(client->call("status"));
  call.show({{"ok", true},
             {"status", "restarted"},
             {"version", value_at(status, "version")},
             {"bootId", value_at(status, "boot.id")}},
            [&] {
              print_line(fmt::format("Restarted: Holdfast {}, boot {}.", text_at(status, "version"),
                                     text_at(status, "boot.id")));
              print_faults(status);
            });
}

} // namespace

void add_gateway_commands(command_list& commands) {
  const std::vector<command_option> draining{
      {"force", "", "Do not wait; running turns resume after the next start"},
      {"wait", "DURATION", "Wait at most this long for running work (default 5m)"},
      {"reason", "TEXT", "For the log"}};
  commands.insert(
      commands.end(),
      {
          {.words = "gateway", .summary = "Run and control the gateway"},
          {.words = "gateway run", .summary = "Run the gateway in the foreground", .run = run_in_foreground},
          {.words = "gateway status", .summary = "Show what the gateway is doing", .run = status},
          {.words = "gateway health", .summary = "Exit with 0 if the gateway takes messages", .run = health},
          {.words = "gateway restart",
           .summary = "Let running work finish, then restart in place",
           .options = draining,
           .run = std::bind_front(restart, "gateway.restart.request")},
          {.words = "gateway update",
           .summary = "Restart if the installed program has been replaced",
           .options = draining,
           .run = std::bind_front(restart, "update.run")},
          {.words = "gateway stop",
           .summary = "Let running work finish, then stop",
           .options = draining,
           .run = stop},
          {.words = "gateway check",
           .summary = "Check that this program accepts the config and the database",
           .run = check},
          {.words = "gateway call",
           .summary = "Call a protocol method, and print its answer",
           .arguments = {{"method", "Such as sessions.list"}},
           .options = {{"params", "JSON", "Its parameters"},
                       {"timeout", "DURATION", "How long to wait (default 60s)"}},
           .run = call_method},
      });
}

} // namespace holdfast
