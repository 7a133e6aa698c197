#include "app/diagnostics/metrics.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <sstream>

#include <prometheus/counter.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "app/channels/hub.hpp"
#include "app/gateway/context.hpp"
#include "app/gateway/version.hpp"
#include "app/io/files.hpp"
#include "app/providers/model_host.hpp"
#include "config/paths.hpp"
#include "persistence/queries/diagnosis.hpp"

namespace holdfast {

namespace {

using prometheus::MetricType;
using seconds = std::chrono::duration<double>;

/// Figures that are read when Prometheus asks, so that they cost nothing in between.
struct scrape {
  std::vector<prometheus::MetricFamily> families;

  /// Calls for one name follow each other. A name that ends in `_total` is a counter.
  template <class Number>
  void add(const std::string& name, const char* help, Number value,
           std::vector<prometheus::ClientMetric::Label> labels = {}) {
    if (families.empty() || families.back().name != name)
      families.push_back({name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    auto& series = families.back().metric.emplace_back();
    series.label = std::move(labels);
    series.counter.value = series.gauge.value = static_cast<double>(value);
  }
};

void read_gateway(scrape& page, const gateway_context& gateway) {
  page.add("holdfast_build_info", "Always 1.", 1, {{"version", std::string{program_version()}}});
  page.add("holdfast_boot_time_seconds", "When this boot began, as a Unix time.",
           seconds{gateway.actors.boot().started_at.time_since_epoch()}.count());
  page.add("holdfast_connections", "Clients that have finished their handshake.",
           gateway.clients.connections());
  page.add("holdfast_model_failures_total", "Requests to a model that failed, retried or not.",
           gateway.get<model_host>().failed_requests());
  for (const auto& [name, channel] : gateway.get<channel_hub>().all())
    if (channel.run != channel_run::stopped)
      page.add("holdfast_channel_connected", "1 while a channel receives. Absent if it was stopped by hand.",
               channel.run == channel_run::running && channel.link.state == link_state::connected,
               {{"channel", name}});
}

void read_machine(scrape& page, const state_paths& paths) {
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  const auto time_of = [](timeval time) {
    return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
  };
  page.add("process_cpu_seconds_total", "User and system time.",
           seconds{time_of(used.ru_utime) + time_of(used.ru_stime)}.count());
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  if (std::istringstream{read_file("/proc/self/statm").value_or("")} >> mapped_pages >> resident_pages)
    page.add("process_resident_memory_bytes", "Resident memory.", resident_pages * ::sysconf(_SC_PAGESIZE));
  page.add("holdfast_database_bytes", "The size of the database file.",
           std::filesystem::file_size(paths.database()));
  page.add("holdfast_disk_free_bytes", "Room on the state folder's disk.",
           std::filesystem::space(paths.state).available);
}

void read_backlog(scrape& page, const backlog& waiting) {
  page.add("holdfast_approvals_pending", "Tool calls that wait for a decision.", waiting.approvals);
  page.add("holdfast_tasks_running", "Subagents and background commands.", waiting.tasks);
  page.add("holdfast_jobs_failing", "Scheduled jobs whose last run failed.", waiting.failing_jobs);
  for (const auto& [stage, count] : {std::pair{"queued", waiting.queued_replies},
                                     {"failed", waiting.failed_replies},
                                     {"unknown", waiting.unknown_replies}})
    page.add("holdfast_outbox_deliveries", "Replies that are not known to have arrived.", count,
             {{"stage", stage}});
  const auto now = wall_now();
  page.add("holdfast_outbox_oldest_seconds", "How long the oldest queued reply has waited.",
           seconds{age(waiting.oldest_queued_reply.value_or(now), now)}.count());
}

void answer_scrape(gateway_context& gateway, const web_request& /*request*/,
                   const std::shared_ptr<web_exchange>& exchange) {
  gateway.pool.query(
      [&paths = gateway.paths](database& db) {
        scrape page;
        read_machine(page, paths);
        read_backlog(page, count_backlog(db));
        return page;
      },
      [&gateway, exchange](const result<scrape>& stored) {
        // When the store cannot be read, the rest is needed all the more.
        auto page = stored.value_or(scrape{});
        read_gateway(page, gateway);
        std::ranges::move(gateway.metrics.Collect(), std::back_inserter(page.families));
        exchange->respond({.content_type = "text/plain; version=0.0.4; charset=utf-8",
                           .body = prometheus::TextSerializer{}.Serialize(page.families),
                           .headers = {{"Cache-Control", "no-store"}}});
      });
}

void count_events(gateway_context& gateway) {
  auto& tokens = prometheus::BuildCounter()
                     .Name("holdfast_model_tokens_total")
                     .Help("Tokens of the turns that ended.")
                     .Register(gateway.metrics);
  auto& calls = prometheus::BuildCounter()
                    .Name("holdfast_tool_calls_total")
                    .Help("Tool calls that ended.")
                    .Register(gateway.metrics);
  gateway.on_event.add([&input = tokens.Add({{"kind", "input"}}), &output = tokens.Add({{"kind", "output"}}),
                        &cached = tokens.Add({{"kind", "cache_read"}}),
                        &good = calls.Add({{"outcome", "ok"}}),
                        &bad = calls.Add({{"outcome", "error"}})](const gateway_event& event) {
    if (const auto* ended = std::get_if<run_ended>(&event); ended && ended->usage) {
      input.Increment(static_cast<double>(ended->usage->input));
      output.Increment(static_cast<double>(ended->usage->output));
      cached.Increment(static_cast<double>(ended->usage->cache_read));
    }
    if (const auto* tool = std::get_if<tool_event>(&event); tool && tool->phase == tool_phase::result)
      (tool->is_error ? bad : good).Increment();
  });
}

} // namespace

void serve_metrics(gateway_context& gateway) {
  count_events(gateway);
  for (const auto* path : {"/metrics", "/api/diagnostics/prometheus"})
    gateway.routes.push_back(
        {.method = "GET", .path = path, .handle = std::bind_front(answer_scrape, std::ref(gateway))});
}

} // namespace holdfast
