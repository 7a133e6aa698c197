#include "app/mcp/tool_subscription.hpp"

#include "app/io/json_fields.hpp"

namespace holdfast {

namespace {

constexpr duration min_resubscribe_delay = 1s;
constexpr duration max_resubscribe_delay = 1min;
/// Every request has a timeout, after which this one is renewed.
constexpr duration subscription_lifetime = 24h;

} // namespace

std::shared_ptr<mcp_tool_subscription> mcp_tool_subscription::start(
    boost::asio::io_context& io, std::shared_ptr<mcp_connection> connection) {
  auto subscription = std::make_shared<mcp_tool_subscription>(io, std::move(connection));
  subscription->send_request();
  return subscription;
}

mcp_tool_subscription::mcp_tool_subscription(boost::asio::io_context& io,
                                             std::shared_ptr<mcp_connection> connection)
    : connection_(std::move(connection)), retry_delay_(min_resubscribe_delay), retry_timer_(io) {}

mcp_tool_subscription::~mcp_tool_subscription() {
  connection_->cancel(request_id_, "the subscription has ended");
}

void mcp_tool_subscription::send_request() {
  requested_at_ = std::chrono::steady_clock::now();
  request_id_ = connection_->request(
      "subscriptions/listen", {{"notifications", json::object{{"toolsListChanged", true}}}},
      subscription_lifetime, [weak = weak_from_this()](const mcp_outcome& outcome) {
        if (const auto self = weak.lock()) self->schedule_retry(outcome);
      });
}

void mcp_tool_subscription::schedule_retry(const mcp_outcome& outcome) {
  if (!outcome && number_at(outcome.error().rpc_error, "code") == mcp_method_not_found) return;
  if (std::chrono::steady_clock::now() - requested_at_ > max_resubscribe_delay)
    retry_delay_ = min_resubscribe_delay;
  retry_timer_.expires_after(std::exchange(retry_delay_, std::min(2 * retry_delay_, max_resubscribe_delay)));
  retry_timer_.async_wait([weak = weak_from_this()](auto) {
    if (const auto self = weak.lock()) self->send_request();
  });
}

} // namespace holdfast
