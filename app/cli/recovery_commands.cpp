// `trace` and `recovery`. They ask the gateway, or else read the store themselves.
#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/cli/story_text.hpp"
#include "app/diagnostics/reports.hpp"
#include "app/io/time_text.hpp"
#include "config/loader.hpp"
#include "messages/lifecycle.hpp"
#include "persistence/queries/diagnosis.hpp"
#include "persistence/schema.hpp"

namespace holdfast {

namespace {

using offline_query = std::function<result<json::value>(database&)>;

json::value ask(invocation& call, std::string_view method, const json::value& params,
                const offline_query& offline) {
  if (call.running_gateway() || call.has("url") || process_environment("HOLDFAST_GATEWAY_URL"))
    return call.request(method, params.as_object());
  const auto file = call.paths().database();
  if (!std::filesystem::exists(file))
    throw command_failure(fmt::format("no gateway has run here yet: there is no {}", file.string()));
  database db{file};
  check_schema(db);
  json::value answer;
  db.read_consistently([&] { answer = or_fail(offline(db)); });
  return answer;
}

template <described_enum Enum>
std::string words_for(Enum value) {
  std::string words{name_of(value)};
  std::ranges::replace(words, '_', ' ');
  return words;
}

void print_quoted(std::string_view label, std::string text) {
  std::ranges::replace(text, '\n', ' ');
  if (!text.empty()) print_line(fmt::format("{:9}{}", label, text));
}

void print_story(const json::value& shown) {
  const auto story = or_fail(from_json<run_story>(shown));
  const auto& turn = story.turn;
  print_quoted("Run", turn.run.value);
  print_quoted("Session", turn.session.value);
  print_quoted("Accepted", local_time(turn.accepted_at));
  print_quoted("Message", text_at(shown, "message"));
  print_line(story_text(story));
  print_quoted("Outcome", turn.outcome ? words_for(*turn.outcome) : "none yet");
  print_quoted("Reply", story.reply);
}

void trace(invocation& call) {
  trace_params params{call.text("run-or-session")};
  params.limit = call.number("limit", params.limit);
  const auto answer = ask(call, "recovery.trace", to_json(params), [&](database& db) {
    // A broken config may be the very reason why the gateway is down.
    return trace_runs(db, params,
                      load_settings(call.paths()).value_or(loaded_settings{}).values.default_agent);
  });
  call.show(answer, [&] {
    const auto& stories = list_at(answer, "stories");
    if (stories.empty()) print_line("No message has been accepted yet.");
    for (const auto& story : stories) {
      if (&story != stories.begin()) print_line("");
      print_story(story);
    }
  });
}

void print_condition(const gateway_status& status) {
  const auto& health = status.health;
  print_line(fmt::format("The gateway is {}.", name_of(health.phase)));
  if (health.storage_fault) print_line("It cannot store anything: " + *health.storage_fault);
  if (health.breaker_until)
    print_line(fmt::format("The crash-loop breaker holds channels back until {}.",
                           local_time(*health.breaker_until)));
  if (!status.drain_left) return;
  print_line(fmt::format("It waits up to {} more for:", duration_text(*status.drain_left)));
  for (const auto& [actor, what] : status.blockers) print_line(fmt::format("  {}: {}", actor.name, what));
}

void print_boot(const boot_report& report, bool running) {
  const auto& boot = report.boot;
  std::string ending = running ? "running" : "ended without a shutdown";
  if (boot.stopped_by)
    ending = fmt::format("stopped cleanly after {} ({})", duration_text(age(boot.started_at, boot.seen_at)),
                         words_for(*boot.stopped_by));
  print_line(fmt::format("\nBoot {}  {}  {}, {}", boot.id, local_time(boot.started_at),
                         boot.unclean ? "after a crash" : "clean start", ending));
  if (report.decisions.empty()) print_line("  Nothing needed recovery.");

  std::map<std::string, std::vector<past_decision>> by_subject;
  for (const auto& decision : report.decisions) by_subject[decision.subject].push_back(decision);
  for (const auto& [subject, decisions] : by_subject) {
    const auto& first = decisions.front();
    print_line(fmt::format("  {}{}{}", first.session, first.run ? ", run " + first.run->value : "",
                           first.outcome ? " -> " + words_for(*first.outcome) : ""));
    for (const auto& decision : decisions)
      print_line(fmt::format("    {}: {}", words_for(decision.action), decision.reason));
  }
  if (const auto more = report.decision_count - std::ssize(report.decisions); more > 0)
    print_line(fmt::format("  And {} more decisions.", more));
}

void recovery(invocation& call) {
  report_params params;
  params.limit = call.number("limit", params.limit);
  auto answer = ask(call, "recovery.report", to_json(params),
                    [&](database& db) { return report_recovery(db, params); });
  const bool running = call.running_gateway() != nullptr;
  if (running) answer.as_object()["status"] = value_at(call.request("actors.status"), "status");
  call.show(answer, [&] {
    const auto report = or_fail(from_json<recovery_report>(answer));
    if (running)
      print_condition(or_fail(from_json<gateway_status>(answer.at("status"))));
    else
      print_line(fmt::format("The gateway is not running. Turns that wait for its next start: {}.",
                             report.open_turns));
    for (const auto& boot : report.boots) print_boot(boot, running && &boot == &report.boots.front());
  });
}

} // namespace

void add_recovery_commands(command_list& commands) {
  commands.push_back(
      {.words = "trace",
       .summary = "Tell what happened to a message",
       .arguments = {{"run-or-session", "A run id or a session key; the latest messages if left out",
                      occurs::optional}},
       .options = {{"limit", "N", "How many of a session's latest messages (5)"}},
       .run = trace});
  commands.push_back({.words = "recovery",
                      .summary = "Report the last boots, and what each recovered",
                      .options = {{"limit", "N", "How many boots (10)"}},
                      .run = recovery});
}

} // namespace holdfast
