#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include <boost/asio/posix/stream_descriptor.hpp>

#include "app/io/files.hpp"
#include "app/server/peer_socket.hpp"
#include "app/server/server_state.hpp"

namespace holdfast {

/// Accepts connections on a listening socket that stays its owner's.
class web_server {
 public:
  web_server(gateway_context& context, client_hub& hub, const file_descriptor& listener,
             std::vector<std::string> tokens);
  web_server(const web_server&) = delete;
  web_server& operator=(const web_server&) = delete;
  ~web_server();

  void start();
  /// Stops accepting, and tells every client. `then` follows when they have all gone, or after a moment.
  void shut_down(std::function<void()> then);

 private:
  void await_connections();
  void accept_waiting();
  void admit(file_descriptor accepted, const asio::ip::tcp::endpoint& from);
  void forget(peer_socket* peer);
  void drop_slowest();
  void close_all();

  server_state state_;
  peer_group group_;
  asio::posix::stream_descriptor listener_;
  asio::steady_timer timer_;
  std::unordered_map<peer_socket*, std::shared_ptr<peer_socket>> peers_;
  std::function<void()> on_empty_;
  bool starved_ = false;
};

} // namespace holdfast
