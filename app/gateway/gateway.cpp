#include "app/gateway/gateway.hpp"

#include <prometheus/registry.h>
#include <boost/asio/executor_work_guard.hpp>

#include "actors/plugins/manifest.hpp"
#include "app/gateway/credentials.hpp"
#include "app/gateway/version.hpp"
#include "app/net/http_client.hpp"
#include "app/restarts/installed_program.hpp"
#include "app/restarts/live_config.hpp"
#include "app/server/listener.hpp"
#include "app/server/web_server.hpp"
#include "config/make_policy.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

/// A gateway that was killed a moment ago may still be exiting.
constexpr duration lock_patience = 1s;

const log_scope gateway_log{"gateway"};

struct event_loop : asio::io_context {
  event_loop() : asio::io_context(1) {}
  /// Destroys every handler that has not run.
  using asio::io_context::shutdown;
};

} // namespace

result<gateway_seat> take_seat(const state_paths& paths) {
  return make_directories(paths.state)
      .and_then([&](done) { return instance_lock::acquire(paths.lock(), lock_patience); })
      .transform([&](instance_lock lock) {
        std::error_code ignored;
        std::filesystem::permissions(paths.state,
                                     std::filesystem::perms::group_all | std::filesystem::perms::others_all,
                                     std::filesystem::perm_options::remove, ignored);
        return gateway_seat{std::move(lock), file_descriptor{}};
      });
}

struct gateway::parts {
  parts(gateway_seat& held, const settings& initial, std::vector<std::string> tokens)
      : seat(held),
        paths(initial.paths),
        address(address_of(held.listener)),
        config(initial),
        actors({paths.database(), rules, metrics}),
        pool(io, paths.database()),
        http(std::in_place, io),
        hub(std::in_place, io),
        context(gateway_context{io, pool, actors, config, rules, paths, *http, metrics, *hub,
                                [this] { recompute_policy(); }}),
        server(std::in_place, *context, *hub, held.listener, std::move(tokens)) {}

  /// Whatever can hold an actor goes before the actor system, and the loop that actors post to goes last.
  ~parts() {
    pool.stop();
    server.reset();
    while (!context->kept.empty()) context->kept.pop_back();
    context.reset();
    http.reset();
    io.shutdown();
  }

  void recompute_policy() {
    if (!started) return;
    auto next = make_policy(*config.get(), {});
    context->on_policy(next);
    rules.set(std::move(next));
  }

  void start() {
    started = true;
    recompute_policy();
    auto outside = context->outside;
    outside.events = context->on_loop([this](const gateway_event& event) { context->on_event(event); });
    outside.health = context->on_loop([this](const gateway_health& health) { note_health(health); });
    actors.start(std::move(outside));
    context->on_started();
    gateway_log.info("Holdfast {} is serving ws://{} (boot {}, state in {})", program_version(),
                     address.authority, actors.boot().id, paths.state.string());
    server->start();
  }

  void note_health(const gateway_health& health) {
    if (context->health.phase == gateway_phase::stopped) return;
    context->health = health;
    context->on_health(health);
    if (health.phase != gateway_phase::stopped) return;
    server->shut_down([this] { io.stop(); });
    if (!health.stopping->restart) seat.listener = file_descriptor{};
  }

  gateway_seat& seat;
  state_paths paths;
  local_address address;
  event_loop io;
  prometheus::Registry metrics;
  latest<settings> config;
  latest<policy> rules;
  runtime actors;
  blocking_pool pool;
  std::optional<http_client> http;
  std::optional<client_hub> hub;
  std::optional<gateway_context> context;
  std::optional<web_server> server;
  bool started = false;
};

gateway::gateway(std::unique_ptr<parts> assembled) : parts_(std::move(assembled)) {}

gateway::~gateway() = default;

result<std::unique_ptr<gateway>> gateway::open(gateway_seat& seat, gateway_options options) try {
  const auto& values = options.config.values;
  const auto token = listen_as_configured(seat.listener, values.gateway).and_then([&](done) {
    return ensure_token(values);
  });
  if (!token) return std::unexpected{token.error()};
  const auto local_key =
      publish_local_access(values.paths, "ws://" + address_of(seat.listener).authority, *token);
  std::vector<std::string> tokens{*token};
  if (local_key)
    tokens.push_back(*local_key);
  else
    gateway_log.warn("{}", local_key.error().message);

  auto assembled = std::make_unique<parts>(seat, values, std::move(tokens));
  auto& context = *assembled->context;
  context.keep<local_address>(assembled->address);
  context.keep<installed_program>(std::move(options.program));
  context.keep<live_config>(context, assembled->config, std::move(options.config.text),
                            std::move(options.config_refused));
  for (const auto& install : options.features) install(context);
  return std::unique_ptr<gateway>{new gateway{std::move(assembled)}};
} catch (const plugin_error& fault) {
  return failure(error_code::invalid, fault.what());
} catch (const std::exception& fault) {
  return failure(error_code::unavailable, fault.what());
}

stop_order gateway::run() {
  const auto busy = asio::make_work_guard(parts_->io);
  parts_->start();
  while (!parts_->io.stopped()) {
    try {
      parts_->io.run();
    } catch (const std::exception& fault) {
      gateway_log.error("a handler failed: {}", fault.what());
    }
  }
  parts_->context->on_stopped();
  const auto& order = *parts_->context->health.stopping;
  if (!order.restart) withdraw_local_access(parts_->paths);
  return order;
}

void gateway::stop(stop_order order) {
  asio::post(parts_->io, [&context = *parts_->context, order = std::move(order)] {
    if (context.health.phase != gateway_phase::stopped) return context.actors.stop(order, [](const auto&) {});
    context.health.stopping->restart &= order.restart;
  });
}

int gateway::port() const {
  return parts_->address.port;
}

gateway_context& gateway::context() {
  return *parts_->context;
}

} // namespace holdfast
