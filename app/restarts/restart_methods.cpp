// Restarts, stops and updates: asked for by a client, or set off by a file that changed.
#include <unistd.h>

#include "app/restarts/installed_program.hpp"
#include "app/restarts/live_config.hpp"
#include "app/restarts/preflight.hpp"
#include "app/restarts/replacement_watcher.hpp"
#include "messages/log.hpp"
#include "messages/session.hpp"
#include "messages/text.hpp"
#include "persistence/queries/task_lists.hpp"

namespace holdfast {

namespace {

constexpr duration config_quiet_time = 100ms;
/// An installation also replaces the helper programs.
constexpr duration program_quiet_time = 1s;
constexpr duration longest_drain = 24h;

struct stop_params {
  std::string reason;
  bool skip_deferral{};
  duration wait_ms = default_drain_budget;
  /// Both set when an agent's shell command asks.
  holdfast::session_key session_key;
  holdfast::call_id call_id;
};
BOOST_DESCRIBE_STRUCT(stop_params, (), (reason, skip_deferral, wait_ms, session_key, call_id))

stop_order order_from(const stop_params& params, stop_cause cause, bool restart) {
  return {.cause = cause,
          .restart = restart,
          .budget = params.skip_deferral ? 0ms : std::clamp(params.wait_ms, 0ms, longest_drain),
          .reason =
              params.reason.empty() ? "asked for by a client" : std::string{first_bytes(params.reason, 200)}};
}

json::value drain_shape(const gateway_status& status) {
  json::array blockers;
  for (const auto& [actor, what] : status.blockers)
    blockers.push_back(
        {{"kind", name_of(actor.kind)}, {"count", 1}, {"message", fmt::format("{}: {}", actor.name, what)}});
  const bool waits = status.blocker_count > 0 && status.drain_left > 0ms;
  const auto summary = waits ? fmt::format("waiting for {} piece(s) of running work", status.blocker_count)
                             : "nothing to wait for";
  json::object counts{{"totalActive", status.blocker_count}};
  return {{"ok", true},
          {"status", waits ? "deferred" : "scheduled"},
          {"preflight",
           {{"safe", !waits},
            {"counts", std::move(counts)},
            {"blockers", std::move(blockers)},
            {"summary", summary}}},
          {"restart", {{"ok", true}, {"pid", ::getpid()}}}};
}

void begin_restart(gateway_context& gateway, const stop_params& params, stop_cause cause,
                   const method_call& call) {
  const bool by_agent = params.call_id && params.session_key;
  const auto drain = [&gateway, call,
                      order = order_from(params, by_agent ? stop_cause::agent_request : cause, true)] {
    gateway.actors.stop(order, call.answer_with(drain_shape));
  };
  if (!by_agent) return drain();
  gateway.actors.request<session_protocol>(params.session_key.value,
                                           restart_by_command{params.call_id, params.reason},
                                           [call, drain](const result<restart_timing>& timing) {
                                             if (!timing) return call.refuse(timing.error());
                                             if (*timing == restart_timing::at_once) return drain();
                                             call.answer({{"ok", true}, {"status", "after-call"}});
                                           });
}

void request_restart(gateway_context& gateway, bool only_to_update, const stop_params& params,
                     const method_call& call) {
  check_restart(gateway, [=, &gateway](const result<std::optional<std::string>>& update) {
    if (!update) return call.refuse(update.error());
    if (only_to_update && !*update) return call.answer({{"ok", true}, {"status", "up-to-date"}});
    begin_restart(gateway, params, *update ? stop_cause::update : stop_cause::operator_request, call);
  });
}

void request_stop_of_gateway(gateway_context& gateway, const stop_params& params, const method_call& call) {
  const auto drain = [&gateway, call, order = order_from(params, stop_cause::operator_request, false)] {
    gateway.actors.stop(order, call.answer_with(drain_shape));
  };
  if (!params.call_id) return drain();
  gateway.pool.query([id = params.call_id](database& db) { return claim_of_command(db, id); },
                     [call, drain](const result<std::optional<delivery_claim>>& claim) {
                       if (!claim) return call.refuse(claim.error());
                       if (*claim && (*claim)->owner) return drain();
                       call.refuse({error_code::invalid, "only the owner's turns may stop the gateway"});
                     });
}

void watch_for_updates(gateway_context& gateway, replacement_watcher& watcher) {
  const auto& program = gateway.get<installed_program>();
  if (program.file().empty()) return;
  const auto refused = std::make_shared<std::string>();
  gateway.on_status.add([refused](json::object& status) {
    if (!refused->empty()) status["update"] = json::object{{"refused", *refused}};
  });
  watcher.watch(program.file(), program_quiet_time, [&gateway, refused] {
    check_restart(gateway, [&gateway, refused](const result<std::optional<std::string>>& update) {
      *refused = update ? "" : valid_utf8(update.error().message);
      if (!update) return log_scope{"update"}.error("{}", *refused);
      if (*update)
        gateway.actors.stop(
            {.cause = stop_cause::update, .restart = true, .reason = "an update to version " + **update},
            [](const auto&) {});
    });
  });
}

} // namespace

void install_restarts(gateway_context& gateway) {
  auto& methods = gateway.methods;
  methods.add<stop_params>("gateway.restart.request", scope::admin,
                           std::bind_front(request_restart, std::ref(gateway), false));
  methods.add<stop_params>("update.run", scope::admin,
                           std::bind_front(request_restart, std::ref(gateway), true));
  methods.add<stop_params>("gateway.stop.request", scope::admin,
                           std::bind_front(request_stop_of_gateway, std::ref(gateway)));

  auto& watcher = gateway.keep<replacement_watcher>(gateway.io);
  watcher.watch(gateway.paths.config, config_quiet_time,
                [&config = gateway.get<live_config>()] { config.reload(); });
  watch_for_updates(gateway, watcher);
}

} // namespace holdfast
