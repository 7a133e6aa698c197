#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include "messages/time.hpp"

namespace holdfast {

namespace asio = boost::asio;

class peer_socket;

/// What the open connections have in common. A closed one no longer touches it.
struct peer_group {
  std::size_t unsent_bytes{};
  /// That is over its limit, so some connection has to be dropped.
  std::function<void()> on_overfull;
  /// Its descriptor is closed.
  std::function<void(peer_socket*)> on_gone;
};

/// An accepted connection. All that is written in one round of the event loop leaves in one system call.
class peer_socket : public std::enable_shared_from_this<peer_socket> {
 public:
  using socket_type = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

  peer_socket(socket_type socket, asio::ip::address from, peer_group& group);
  peer_socket(const peer_socket&) = delete;
  peer_socket& operator=(const peer_socket&) = delete;

  socket_type& socket() { return socket_; }
  const asio::ip::address& from() const { return from_; }

  /// Never blocks. A peer that has left too much unread is dropped.
  void write(std::string_view bytes);
  bool writable() const { return state_ == state::open; }
  bool congested() const;
  std::size_t unsent() const { return unsent_; }
  /// Since when the peer has taken none of its output. The latest possible time if it keeps up.
  steady_time stalled_since() const { return stalled_since_; }
  /// Gives up its output at once, and closes soon.
  void drop();

  /// Sends what is queued, then ends our half. The peer gets a moment to end its own.
  void finish();
  /// As `finish`, when nobody else reads any more. Closing over unread bytes would reset the connection, and
  /// could destroy our last words.
  void finish_and_discard();
  void close();

  /// Closes the connection after `time`, unless this or `keep_open` is called first.
  void close_after(duration time);
  void keep_open() {
    if (writable()) deadline_.cancel();
  }

  /// Nothing is left to send, for now or for good.
  std::function<void()> on_flushed;
  /// The gateway is stopping.
  std::function<void()> on_shutdown;

 private:
  enum class state { open, finishing, closed };

  void flush();
  std::size_t send_some(boost::system::error_code& fault);
  void end_our_half();
  void discard();
  void free_output();

  socket_type socket_;
  asio::ip::address from_;
  peer_group& group_;
  asio::steady_timer deadline_;
  asio::steady_timer stall_;
  /// In pieces, since one growing buffer takes up to four times what it holds. Never without a piece.
  std::deque<std::string> output_{std::string{}};
  /// Of the first piece.
  std::size_t sent_ = 0;
  std::size_t unsent_ = 0;
  steady_time stalled_since_ = steady_time::max();
  state state_ = state::open;
  bool flushing_ = false;
  bool peer_finished_ = false;
};

} // namespace holdfast
