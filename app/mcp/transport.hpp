// How JSON-RPC messages reach an MCP server. Use it on the Asio thread.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "app/mcp/protocol.hpp"
#include "app/net/http_client.hpp"
#include "config/settings/mcp.hpp"

namespace holdfast {

class oauth_token_source;
struct gateway_context;

inline constexpr std::size_t max_mcp_message_bytes = 16 * 1024 * 1024;

/// What is known of a request that has no result.
enum class request_fate {
  answered,     // with an error
  not_run,      //
  session_gone, // not run, and worth sending again on a new connection
  unauthorized, // not run, and it cannot be until the user logs in
  unknown
};

struct mcp_failure {
  request_fate fate{};
  /// A clause about the server.
  std::string message;
  /// The JSON-RPC error object, if the server sent one.
  json::value rpc_error;
  /// For `unauthorized`: the scopes that the access token lacks, if the server named them.
  std::string required_scope;
};

class mcp_transport {
 public:
  /// None runs inside a method of the transport, and each may let go of it.
  struct listener {
    std::function<void(const json::value&)> on_message;
    /// No response to this request will come. It may also be told of one that was answered.
    std::function<void(std::int64_t id, mcp_failure)> on_failure;
    /// A new connection is needed. Requests under way still end by themselves, unless `for_all`.
    std::function<void(const mcp_failure& cause, bool for_all)> on_lost;
  };

  virtual ~mcp_transport() = default;
  virtual void send(const json::object& message, std::vector<http_header> headers) = 0;
  /// Asks the server to stop working on request `id`.
  virtual void cancel(std::int64_t id, const std::string& reason) {
    send(make_mcp_notification("notifications/cancelled", {{"requestId", id}, {"reason", reason}}), {});
  }
  /// The handshake has settled on this version of the protocol.
  virtual void agree(const std::string& /*version*/) {}
  /// Nobody waits for the response any more.
  virtual void forget(std::int64_t /*id*/) {}
};

std::shared_ptr<mcp_transport> stdio_transport(gateway_context& gateway, const mcp_server_settings& server,
                                               mcp_transport::listener listener);
std::shared_ptr<mcp_transport> http_transport(gateway_context& gateway, const mcp_server_settings& server,
                                              oauth_token_source* tokens, mcp_transport::listener listener);

} // namespace holdfast
