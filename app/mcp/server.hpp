// One configured MCP server: it is started, asked for its tools, called, and started again when it is lost.
#pragma once

#include <list>

#include "app/mcp/connection.hpp"
#include "app/mcp/negotiation.hpp"
#include "app/mcp/oauth/token_source.hpp"
#include "app/mcp/tool_mapping.hpp"
#include "app/mcp/tool_memory.hpp"
#include "app/mcp/tool_subscription.hpp"
#include "app/tools/tool.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(mcp_state, held, starting, ready, retrying, login_required, misconfigured, stopped)

/// Lives as long as the gateway. Use it on the Asio thread.
class mcp_server {
 public:
  /// Offers the tools that it had last time.
  mcp_server(gateway_context& gateway, blocking_pool& oauth_pool, std::string name,
             mcp_server_settings config);

  /// Harmless unless it is `held`.
  void start();
  void stop();
  /// Reads the stored OAuth tokens again, and replaces the connection. Calls in progress continue.
  void reconnect();

  const std::string& get_name() const { return name_; }

  /// It has never named its tools, and its first attempt to start is not over.
  bool tools_pending() const { return !tools_known_; }
  json::object status() const;

 private:
  struct waiting_call {
    tool_call call;
    /// A call that is rejected for an expired session or outdated headers is sent once more.
    bool repeated{};
    /// From the last `input_required` result.
    json::value request_state;
    int round_trip_count{};
  };

  void connect();
  void open_connection();
  void handle_negotiation(const json::value& server_info);
  void retire_connection();
  void list_tools();
  void list_page(json::array listed, const json::value& cursor, int page);
  void take_list(const json::array& listed);
  void offer(const mcp_catalog& catalog);
  void lose(const mcp_failure& cause);
  void drop_retired();
  void retry_after(duration pause);
  /// Runs `then` with the result, if the connection is still the current one.
  mcp_connection::handler while_connected(std::function<void(const json::value&)> then);

  void call(waiting_call next);
  void enqueue_call(waiting_call next);
  void send(const waiting_call& next);
  void conclude(const waiting_call& sent, const mcp_outcome& outcome);
  void continue_call(waiting_call sent, const json::value& interim_result);
  void finish_call(const tool_call& sent, const json::value& call_result);
  std::string describe_failure(const mcp_failure& cause) const;
  std::string not_run(std::string_view reason) const;
  std::string without_secrets(std::string text) const;

  gateway_context& gateway_;
  std::string name_;
  mcp_server_settings config_;
  tool_memory memory_;
  /// Null unless the server uses OAuth.
  std::unique_ptr<oauth_token_source> tokens_;

  mcp_state state_ = mcp_state::held;
  std::shared_ptr<mcp_connection> connection_;
  std::int64_t connection_generation_{};
  mcp_opening opening_ = mcp_opening::discover;
  /// Empty until the current connection's negotiation has ended.
  std::string protocol_version_;
  std::string instructions_;
  std::shared_ptr<mcp_tool_subscription> subscription_;
  /// Lost ones whose calls may still be answered or refused, which is better than an unknown outcome.
  std::vector<std::shared_ptr<mcp_connection>> retired_;
  std::string last_error_;
  std::int64_t attempts_{};
  steady_time attempt_began_;
  duration next_pause_;
  boost::asio::steady_timer retry_;

  std::vector<mcp_tool> tools_;
  bool tools_known_{};
  bool listing_{};
  bool list_is_stale_{};
  /// From `ttlMs`, for a server that does not announce changes.
  std::optional<steady_time> list_expiry_;
  std::list<waiting_call> waiting_;
};

} // namespace holdfast
