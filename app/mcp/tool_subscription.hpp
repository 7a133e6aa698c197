// Keeps a `subscriptions/listen` request open, without which a stateless server announces no tool changes.
#pragma once

#include "app/mcp/connection.hpp"

namespace holdfast {

/// The notifications go to the connection's listener. Destruction cancels the request.
class mcp_tool_subscription : public std::enable_shared_from_this<mcp_tool_subscription> {
 public:
  static std::shared_ptr<mcp_tool_subscription> start(boost::asio::io_context& io,
                                                      std::shared_ptr<mcp_connection> connection);
  mcp_tool_subscription(boost::asio::io_context& io, std::shared_ptr<mcp_connection> connection);
  ~mcp_tool_subscription();

 private:
  void send_request();
  void schedule_retry(const mcp_outcome& outcome);

  std::shared_ptr<mcp_connection> connection_;
  std::int64_t request_id_{};
  steady_time requested_at_;
  duration retry_delay_;
  boost::asio::steady_timer retry_timer_;
};

} // namespace holdfast
