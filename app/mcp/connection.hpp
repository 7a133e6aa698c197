// One JSON-RPC conversation with an MCP server. Use it on the Asio thread.
#pragma once

#include <map>

#include <boost/asio/steady_timer.hpp>

#include "app/mcp/transport.hpp"

namespace holdfast {

using mcp_outcome = std::expected<json::value, mcp_failure>;

/// Letting go of it ends the conversation, and no handler runs afterwards. A handler may do so.
class mcp_connection : public std::enable_shared_from_this<mcp_connection> {
 public:
  struct listener {
    std::function<void()> on_tools_changed;
    std::function<void(const mcp_failure&)> on_lost;
  };
  using handler = std::function<void(mcp_outcome)>;

  /// `server` and `tokens` outlive the connection. `tokens` is null unless the server uses OAuth.
  static std::shared_ptr<mcp_connection> open(gateway_context& gateway, const mcp_server_settings& server,
                                              oauth_token_source* tokens, listener told);
  mcp_connection(boost::asio::io_context& io, listener told) : io_(io), listener_(std::move(told)) {}

  /// Ends the negotiation: later requests use `version`.
  void set_protocol_version(const std::string& version);

  /// `then` runs once, and never inside this call. Only the HTTP transport sends `headers`.
  std::int64_t request(std::string_view method, json::object params, duration timeout, handler then,
                       std::vector<http_header> headers = {});

  /// Tells the server, and fails the request as unknown. Harmless if it has ended.
  void cancel(std::int64_t id, const std::string& reason);

  /// The listener is told nothing more.
  void retire() { retired_ = true; }
  bool is_retired() const { return retired_; }
  bool is_idle() const { return pending_.empty(); }

 private:
  struct pending {
    handler then;
    boost::asio::steady_timer deadline;
  };

  void take(const json::value& message);
  void answer_server(const json::value& id, std::string_view method);
  void settle(std::int64_t id, mcp_outcome outcome);
  void lose(const mcp_failure& cause, bool for_all);

  boost::asio::io_context& io_;
  listener listener_;
  bool retired_{};
  /// Empty during the negotiation.
  std::string version_;
  std::shared_ptr<mcp_transport> transport_;
  std::int64_t last_id_{};
  std::map<std::int64_t, pending> pending_;
};

} // namespace holdfast
