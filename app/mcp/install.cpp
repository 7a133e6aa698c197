// The servers of `mcp.servers`. They start beside the gateway, which does not wait for them.
#include "app/gateway/context.hpp"
#include "app/mcp/server.hpp"
#include "config/settings.hpp"

namespace holdfast {

namespace {

struct mcp_reconnect_params {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(mcp_reconnect_params, (), (name))

struct mcp_servers {
  explicit mcp_servers(asio::io_context& io) : oauth_pool(io, {}) {}

  /// Token refreshes block on the network, so they do not share the gateway's pool.
  blocking_pool oauth_pool;
  std::list<mcp_server> all;
  bool held_back{};
};

} // namespace

void install_mcp(gateway_context& gateway) {
  const auto config = gateway.config.get();
  auto& servers = gateway.keep<mcp_servers>(gateway.io);
  gateway.methods.add<mcp_reconnect_params>(
      "mcp.reconnect", scope::admin, [&](const mcp_reconnect_params& params, const method_call& call) {
        const auto server = std::ranges::find(servers.all, params.name, &mcp_server::get_name);
        if (server == servers.all.end())
          return call.refuse(
              {error_code::not_found, fmt::format("no enabled MCP server is named \"{}\"", params.name)});
        server->reconnect();
        call.answer(server->status());
      });
  if (config->mcp.servers.empty()) return;
  for (const auto& [name, server] : config->mcp.servers)
    if (server.enabled) servers.all.emplace_back(gateway, servers.oauth_pool, name, server);

  gateway.on_policy.add([&](policy& rules) {
    rules.tools_pending |= !servers.held_back && std::ranges::any_of(servers.all, &mcp_server::tools_pending);
  });
  gateway.on_health.add([&](const gateway_health& health) {
    const bool tripped = health.breaker_until.has_value();
    if (std::exchange(servers.held_back, tripped) != tripped) gateway.recompute_policy();
    for (auto& server : servers.all) {
      if (health.phase == gateway_phase::stopped)
        server.stop();
      else if (!tripped && health.phase < gateway_phase::halting)
        server.start();
    }
  });
  // A refresh in progress must store its rotated token before the process exits.
  gateway.on_stopped.add([&] { servers.oauth_pool.stop(); });
  gateway.on_status.add([&](json::object& status) {
    auto& list = status["mcp"].emplace_array();
    for (const auto& server : servers.all) list.push_back(server.status());
  });
}

} // namespace holdfast
