#include "app/mcp/connection.hpp"

#include "app/gateway/context.hpp"
#include "app/io/json_fields.hpp"
#include "app/mcp/protocol.hpp"

namespace holdfast {

namespace {

mcp_outcome check_result_type(const json::value& result) {
  const auto type = text_at(result, "resultType");
  if (type.empty() || type == "complete" || type == "input_required") return result;
  return std::unexpected{
      mcp_failure{request_fate::unknown, fmt::format("its result has the unknown resultType \"{}\"", type)}};
}

} // namespace

std::shared_ptr<mcp_connection> mcp_connection::open(gateway_context& gateway,
                                                     const mcp_server_settings& server,
                                                     oauth_token_source* tokens, listener told) {
  auto connection = std::make_shared<mcp_connection>(gateway.io, std::move(told));
  const auto on_connection = [weak = std::weak_ptr{connection}](auto method) {
    return [weak, method](auto&&... arguments) {
      if (const auto alive = weak.lock())
        std::invoke(method, *alive, std::forward<decltype(arguments)>(arguments)...);
    };
  };
  const auto fail = [](mcp_connection& self, std::int64_t id, mcp_failure fault) {
    self.settle(id, std::unexpected{std::move(fault)});
  };
  mcp_transport::listener callbacks{on_connection(&mcp_connection::take), on_connection(fail),
                                    on_connection(&mcp_connection::lose)};
  connection->transport_ = server.command.empty()
                               ? http_transport(gateway, server, tokens, std::move(callbacks))
                               : stdio_transport(gateway, server, std::move(callbacks));
  return connection;
}

void mcp_connection::set_protocol_version(const std::string& version) {
  version_ = version;
  transport_->agree(version);
  if (version != stateless_mcp_version)
    transport_->send(make_mcp_notification("notifications/initialized"), {});
}

std::int64_t mcp_connection::request(std::string_view method, json::object params, duration timeout,
                                     handler then, std::vector<http_header> headers) {
  const auto id = ++last_id_;
  if (version_ == stateless_mcp_version) params["_meta"] = make_mcp_request_meta();
  auto& deadline =
      pending_.emplace(id, pending{std::move(then), asio::steady_timer{io_, timeout}}).first->second.deadline;
  deadline.async_wait([weak = weak_from_this(), id, timeout](auto) {
    if (const auto self = weak.lock())
      self->cancel(id, fmt::format("it did not answer within {} ms", timeout.count()));
  });
  transport_->send({{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", std::move(params)}},
                   std::move(headers));
  return id;
}

void mcp_connection::cancel(std::int64_t id, const std::string& reason) {
  if (!pending_.contains(id)) return;
  // A server accepts no notification before its handshake has ended.
  if (!version_.empty()) transport_->cancel(id, reason);
  settle(id, std::unexpected{mcp_failure{request_fate::unknown, reason}});
}

void mcp_connection::take(const json::value& message) {
  if (const auto* batch = message.if_array()) {
    for (const auto& item : *batch) take(item);
    return;
  }
  const auto& id = value_at(message, "id");
  if (const auto method = text_at(message, "method"); !method.empty()) {
    if (!id.is_null()) answer_server(id, method);
    // The list may have changed while no subscription was active.
    else if (!retired_ && (method == "notifications/tools/list_changed" ||
                           method == "notifications/subscriptions/acknowledged"))
      listener_.on_tools_changed();
  } else if (const auto& result = value_at(message, "result"); !result.is_null()) {
    settle(number_at(message, "id"), check_result_type(result));
  } else if (const auto& rpc_error = value_at(message, "error"); !rpc_error.is_null()) {
    auto reason = fmt::format("it answered with error {}: {}", text_at(rpc_error, "code"),
                              text_at(rpc_error, "message"));
    settle(number_at(message, "id"),
           std::unexpected{mcp_failure{request_fate::answered, std::move(reason), rpc_error}});
  }
}

void mcp_connection::answer_server(const json::value& id, std::string_view method) {
  // The stateless revision forbids responses from the client.
  if (version_ == stateless_mcp_version) return;
  json::object answer{{"jsonrpc", "2.0"}, {"id", id}};
  if (method == "ping")
    answer["result"] = json::object{};
  else
    answer["error"] = json::object{{"code", mcp_method_not_found}, {"message", "Method not found"}};
  transport_->send(answer, {});
}

void mcp_connection::settle(std::int64_t id, mcp_outcome outcome) {
  const auto ended = pending_.extract(id);
  if (!ended) return;
  transport_->forget(id);
  ended.mapped().then(std::move(outcome));
}

void mcp_connection::lose(const mcp_failure& cause, bool for_all) {
  if (!std::exchange(retired_, true)) listener_.on_lost(cause);
  while (for_all && !pending_.empty())
    settle(pending_.begin()->first, std::unexpected{mcp_failure{request_fate::unknown, cause.message}});
}

} // namespace holdfast
