// An outgoing ws or wss connection. Use it on the Asio thread only; callbacks run there too.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <boost/asio/io_context.hpp>

namespace holdfast {

struct websocket_handlers {
  std::function<void(std::string_view text)> on_message;
  /// The peer has sent or answered a ping. A silent peer is pinged, and then given up on.
  std::function<void()> on_alive;
  /// The last callback. `code` is that of the peer's close frame, or 0. `reason` never holds the URL's path.
  std::function<void(int code, const std::string& reason)> on_closed;
};

/// No callback runs inside a method, and a callback may destroy the client. Destroying it cuts the connection
/// without a close frame. For wss it trusts the certificates in SSL_CERT_FILE, or else the system's.
class websocket_client {
 public:
  websocket_client(boost::asio::io_context& io, const std::string& url, websocket_handlers handlers);
  websocket_client(const websocket_client&) = delete;
  websocket_client& operator=(const websocket_client&) = delete;
  ~websocket_client();

  /// Call it only after the first message has come.
  void send(std::string text);

  class link;

 private:
  std::shared_ptr<link> link_;
};

} // namespace holdfast
