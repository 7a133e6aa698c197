#include "actors/telemetry.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "messages/log.hpp"

namespace holdfast {

namespace {

using buckets = prometheus::Histogram::BucketBoundaries;

buckets quick_buckets() {
  return {0.00001, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 1, 10};
}

buckets slow_buckets() {
  return {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600};
}

auto& counters(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

auto& gauges(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

auto& histograms(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
}

/// Calls `use` with each enumerator's index, and its name as the value of `label`.
template <class Enum, class Use>
void for_each_label(const char* label, Use use) {
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto item) { use(static_cast<std::size_t>(item.value), prometheus::Labels{{label, item.name}}); });
}

} // namespace

actor_series series_of_actors(prometheus::Registry& registry, const std::string& kind) {
  auto& live = gauges(registry, "holdfast_actors_live", "Loaded actors.");
  auto& mailbox =
      gauges(registry, "holdfast_actor_mailbox_depth", "Messages sent to actors and not settled.");
  auto& handling = histograms(registry, "holdfast_actor_handling_seconds", "Time of one decision.");
  auto& restarts = counters(registry, "holdfast_actor_restarts_total", "Actors that died and were replaced.");
  const prometheus::Labels labels{{"kind", kind}};
  return {&live.Add(labels), &mailbox.Add(labels), &handling.Add(labels, quick_buckets()),
          &restarts.Add(labels)};
}

telemetry::telemetry(prometheus::Registry& registry)
    : recoveries_(counters(registry, "openclaw_session_recovery_total", "Recovery decisions.")),
      recovery_ages_(histograms(registry, "openclaw_session_recovery_age_seconds",
                                "Time from an interruption to a recovery decision.")),
      commit_time_(
          histograms(registry, "holdfast_journal_commit_seconds", "Time of one commit, with its sync.")
              .Add({}, quick_buckets())),
      batch_size_(histograms(registry, "holdfast_journal_batch_size", "Transitions in one commit.")
                      .Add({}, buckets{1, 2, 4, 8, 16, 32, 64, 128, 256})),
      turn_time_(histograms(registry, "holdfast_turn_seconds", "Time from a turn's admission to its end.")
                     .Add({}, slow_buckets())),
      running_(gauges(registry, "holdfast_turns_running", "Turns that hold a slot.").Add({})),
      waiting_(gauges(registry, "holdfast_turns_waiting", "Sessions that wait for a slot.").Add({})),
      unclean_boots_(gauges(registry, "holdfast_unclean_boots",
                            "Unclean boots in the five minutes up to and with this one.")
                         .Add({})),
      breaker_(gauges(registry, "holdfast_breaker_open", "1 while side services are held back.").Add({})),
      draining_(gauges(registry, "holdfast_draining", "1 while admission is closed for a stop.").Add({})),
      storage_fault_(
          gauges(registry, "holdfast_storage_fault", "1 while nothing can be committed.").Add({})) {
  for_each_label<actor_kind>("kind", [&](std::size_t index, const auto& labels) {
    kinds_[index] = series_of_actors(registry, labels.at("kind"));
  });
  auto& turns = counters(registry, "holdfast_turns_total", "Turns that ended.");
  for_each_label<turn_outcome>(
      "outcome", [&](std::size_t index, const auto& labels) { turns_[index] = &turns.Add(labels); });
  // Series that exist from the start let `increase()` see the first decision.
  for_each_label<recovery_action>("action", [&](std::size_t, const auto& labels) {
    recoveries_.Add(labels);
    recovery_ages_.Add(labels, slow_buckets());
  });
}

void telemetry::actors_changed(actor_kind kind, int by) {
  of(kind).live->Increment(by);
}

void telemetry::mailbox_changed(actor_kind kind, std::int64_t by) {
  of(kind).mailbox->Increment(static_cast<double>(by));
}

void telemetry::handled(actor_kind kind, seconds taken) {
  of(kind).handling->Observe(taken.count());
}

void telemetry::restarted(actor_kind kind) {
  of(kind).restarts->Increment();
}

void telemetry::committed(std::size_t appends, seconds taken) {
  batch_size_.Observe(static_cast<double>(appends));
  commit_time_.Observe(taken.count());
}

void telemetry::turn_ended(const run_ended& turn) {
  turns_[static_cast<std::size_t>(turn.outcome)]->Increment();
  turn_time_.Observe(seconds{age(turn.accepted_at, turn.ended_at)}.count());
}

void telemetry::turns_changed(std::size_t running, std::size_t waiting) {
  running_.Set(static_cast<double>(running));
  waiting_.Set(static_cast<double>(waiting));
}

void telemetry::booted(std::size_t recent_unclean_boots) {
  unclean_boots_.Set(static_cast<double>(recent_unclean_boots));
}

void telemetry::health_changed(const gateway_health& health) {
  breaker_.Set(health.breaker_until ? 1 : 0);
  draining_.Set(health.phase == gateway_phase::serving ? 0 : 1);
  storage_fault_.Set(health.storage_fault ? 1 : 0);
}

void telemetry::recovered(const recovery_decision& decision) {
  const prometheus::Labels labels{{"action", std::string{name_of(decision.action)}}};
  recoveries_.Add(labels).Increment();
  recovery_ages_.Add(labels, slow_buckets()).Observe(seconds{decision.age}.count());
  log_scope{decision.subsystem, decision.session, decision.run}.info("{}: {}", name_of(decision.action),
                                                                     decision.reason);
}

} // namespace holdfast
