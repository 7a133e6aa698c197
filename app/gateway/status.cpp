// How the gateway is: `health`, `status` and the probes.
#include <unistd.h>

#include "app/gateway/context.hpp"
#include "app/gateway/version.hpp"
#include "app/server/listener.hpp"
#include "config/paths.hpp"

namespace holdfast {

namespace {

json::value uptime_since(steady_time start) {
  return to_json(std::chrono::floor<duration>(std::chrono::steady_clock::now() - start));
}

/// The breaker is no reason to be unready: clients are still served.
json::object readiness(const gateway_health& health, steady_time start) {
  json::array failing;
  if (health.phase != gateway_phase::serving) failing.emplace_back("gateway-draining");
  if (health.storage_fault) failing.emplace_back("storage");
  json::object breaker{{"tripped", health.breaker_until.has_value()}};
  if (health.breaker_until) breaker.emplace("until", to_json(*health.breaker_until));
  json::object answer{{"ready", failing.empty()},
                      {"failing", failing},
                      {"uptimeMs", uptime_since(start)},
                      {"breaker", std::move(breaker)}};
  if (health.storage_fault) answer.emplace("storageFault", *health.storage_fault);
  return answer;
}

json::value status_of(gateway_context& gateway, const gateway_status& status, steady_time start) {
  auto answer = readiness(status.health, start);
  answer.insert({{"version", program_version()},
                 {"runtimeVersion", program_version()},
                 {"pid", ::getpid()},
                 {"url", "ws://" + gateway.get<local_address>().authority},
                 {"stateDir", gateway.paths.state.string()},
                 {"phase", name_of(status.health.phase)},
                 {"connections", gateway.clients.connections()}});
  const auto details = to_json(status);
  answer.insert(details.as_object().begin(), details.as_object().end());
  gateway.on_status(answer);
  return answer;
}

void add_page(gateway_context& gateway, std::initializer_list<const char*> paths,
              const std::function<web_response()>& make) {
  for (const auto* path : paths)
    gateway.routes.push_back(
        {.method = "GET",
         .path = path,
         .access = route_access::open,
         .handle = [make](const web_request&, const std::shared_ptr<web_exchange>& exchange) {
           auto response = make();
           response.headers.emplace_back("Cache-Control", "no-store");
           exchange->respond(std::move(response));
         }});
}

} // namespace

void install_status(gateway_context& gateway) {
  const auto start = std::chrono::steady_clock::now();
  gateway.methods.add<no_params>(
      "health", scope::read, [&gateway, start](no_params, const method_call& call) {
        auto answer = readiness(gateway.health, start);
        answer.insert({{"ok", true}, {"ts", to_json(wall_now())}, {"durationMs", 0}});
        call.answer(answer);
      });
  gateway.methods.add<no_params>(
      "status", scope::read, [&gateway, start](no_params, const method_call& call) {
        gateway.actors.status(gateway.on_loop(call.answer_with(
            [&gateway, start](const gateway_status& status) { return status_of(gateway, status, start); })));
      });

  add_page(gateway, {"/health", "/healthz"},
           [] { return json_response(200, {{"ok", true}, {"status", "live"}}); });
  add_page(gateway, {"/ready", "/readyz"}, [&gateway, start] {
    const auto answer = readiness(gateway.health, start);
    return json_response(answer.at("ready").as_bool() ? 200 : 503, answer);
  });
  add_page(gateway, {"/startup", "/startupz"}, [&gateway] {
    const bool serving = gateway.health.phase == gateway_phase::serving;
    return json_response(serving ? 200 : 503,
                         {{"ok", serving}, {"status", serving ? "started" : "draining"}});
  });
}

} // namespace holdfast
