#include "app/gateway/process.hpp"

#include <sys/resource.h>

#include <csignal>

#include <boost/asio/signal_set.hpp>

#include "app/gateway/gateway.hpp"
#include "app/gateway/logging.hpp"
#include "app/restarts/handover.hpp"
#include "app/restarts/installed_program.hpp"
#include "app/restarts/live_config.hpp"
#include "app/service/notifications.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

constexpr rlim_t wanted_descriptors = 65'536;

const log_scope process_log{"gateway"};

void prepare_process() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, wanted_descriptors));
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
  // The write fails instead, and says why.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

/// The first signal drains, and a second forces.
class stop_signals {
 public:
  explicit stop_signals(gateway& served) : served_(served), signals_(served.context().io, SIGTERM, SIGINT) {
    await(default_drain_budget);
  }

 private:
  void await(duration budget) {
    signals_.async_wait([this, budget](auto cancelled, int number) {
      if (cancelled) return;
      if (budget == 0ms)
        process_log.info("a second signal: running turns are marked, and resume at the next start");
      served_.stop(
          {.cause = stop_cause::signal, .budget = budget, .reason = number == SIGINT ? "SIGINT" : "SIGTERM"});
      await(0ms);
    });
  }

  gateway& served_;
  asio::signal_set signals_;
};

result<std::unique_ptr<gateway>> open_with(gateway_seat& seat, gateway_options options) {
  start_logging(options.config.values);
  for (const auto& warning : options.config.warnings) log_scope{"config"}.warn("{}", warning);
  return gateway::open(seat, std::move(options));
}

/// A restart must not leave the operator without a gateway, whatever the file has come to hold.
result<std::unique_ptr<gateway>> reopen(handover& inherited, const state_paths& paths,
                                        const std::vector<feature>& features) {
  auto opened = reload_settings(paths, inherited.config_text).and_then([&](loaded_settings config) {
    return open_with(inherited.seat, {std::move(config), std::nullopt, inherited.program, features});
  });
  if (opened) return opened;
  return parse_settings(inherited.config_text, paths).and_then([&](loaded_settings config) {
    return open_with(inherited.seat,
                     {std::move(config), opened.error().message, inherited.program, features});
  });
}

result<done> serve(std::unique_ptr<gateway> served, handover& next) {
  const auto order = [&] {
    const stop_signals signals{*served};
    auto& context = served->context();
    context.on_settings.add([&context](const settings& /*before*/) { start_logging(*context.config.get()); });
    report_to_service_manager(context);
    return served->run();
  }();
  report_end_to_service_manager(order);
  next.config_text = served->context().get<live_config>().text();
  const auto paths = served->context().paths;
  served.reset();
  process_log.info("{}", order.restart ? "restarting" : "stopped");
  if (!order.restart) return done{};
  return std::unexpected{execute_again(next, installed_program{next.program}.choose(paths))};
}

} // namespace

result<done> run_gateway_process(const state_paths& paths, std::vector<feature> features) {
  prepare_process();
  if (auto inherited = receive_handover())
    return reopen(*inherited, paths, features).and_then([&](std::unique_ptr<gateway> served) {
      return serve(std::move(served), *inherited);
    });

  auto config = load_settings(paths);
  if (!config) return failure(error_code::invalid, config.error().message);
  auto seat = take_seat(paths);
  if (!seat) return std::unexpected{seat.error()};
  handover next{std::move(*seat), started_as()};
  return open_with(next.seat, {std::move(*config), std::nullopt, next.program, std::move(features)})
      .and_then([&](std::unique_ptr<gateway> served) { return serve(std::move(served), next); });
}

} // namespace holdfast
