// `recovery.*`, `actors.status`, the metrics, and the log's lines about turns.
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>
#include <spdlog/spdlog.h>

#include "app/conversations/run_feed.hpp"
#include "app/diagnostics/metrics.hpp"
#include "app/diagnostics/reports.hpp"
#include "app/gateway/context.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

json::value tally_of(const std::vector<prometheus::MetricFamily>& families, std::string_view name) {
  const auto& histogram =
      std::ranges::find(families, name, &prometheus::MetricFamily::name)->metric.front().histogram;
  return {{"count", histogram.sample_count}, {"seconds", histogram.sample_sum}};
}

/// The tallies only rise, so a client makes rates of two samples, and the gateway keeps no series.
json::value sample_of(const prometheus::Registry& metrics, const gateway_status& status) {
  const auto families = metrics.Collect();
  return {{"status", to_json(status)},
          {"at", to_json(wall_now())},
          {"turns", tally_of(families, "holdfast_turn_seconds")},
          {"commits", tally_of(families, "holdfast_journal_commit_seconds")}};
}

template <class Describe>
void log_turn(log_level level, const run_ref& of, Describe describe) {
  if (spdlog::should_log(level)) log_scope{"turn", of.session, of.run}.write(level, describe());
}

void log_event(const gateway_event& event) {
  if (const auto* began = std::get_if<run_started>(&event))
    log_turn(log_level::debug, began->of, [&] { return began->resumed ? "resumed" : "began"; });
  if (const auto* tool = std::get_if<tool_event>(&event); tool && tool->phase != tool_phase::update)
    log_turn(log_level::debug, tool->of, [&] {
      return fmt::format("tool {}: {}", tool->name, tool->is_error ? "error" : name_of(tool->phase));
    });
  if (const auto* ended = std::get_if<run_ended>(&event)) {
    log_turn(is_failure(ended->outcome) ? log_level::warn : log_level::debug, ended->of, [&] {
      return fmt::format("ended after {} ms: {}", age(ended->accepted_at, ended->ended_at).count(),
                         name_of(ended->outcome));
    });
  }
}

} // namespace

void install_diagnostics(gateway_context& gateway) {
  gateway.methods.add<trace_params>(
      "recovery.trace", scope::read, [&gateway](trace_params params, const method_call& call) {
        gateway.pool.query([params = std::move(params), agent = gateway.rules.get()->default_agent](
                               database& db) { return trace_runs(db, params, agent); },
                           call);
      });
  gateway.methods.add<report_params>(
      "recovery.report", scope::read, [&gateway](report_params params, const method_call& call) {
        gateway.pool.query([params](database& db) { return report_recovery(db, params); }, call);
      });
  gateway.methods.add<no_params>(
      "actors.status", scope::read, [&gateway](no_params, const method_call& call) {
        gateway.actors.status(
            gateway.on_loop(call.answer_with(std::bind_front(sample_of, std::cref(gateway.metrics)))));
      });
  serve_metrics(gateway);
  gateway.on_event.add(log_event);
}

} // namespace holdfast
