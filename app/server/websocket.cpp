#include "app/server/websocket.hpp"

#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "app/server/client_session.hpp"
#include "app/server/limits.hpp"

namespace holdfast {

namespace {

namespace beast = boost::beast;

constexpr std::size_t read_step_bytes = 256 * 1024;

/// Puts what Beast writes (its handshake, pongs and closes) whole into the queue that our own frames use.
struct queued_stream {
  using executor_type = peer_socket::socket_type::executor_type;

  std::shared_ptr<peer_socket> peer;

  executor_type get_executor() const { return peer->socket().get_executor(); }
  peer_socket::socket_type& next_layer() const { return peer->socket(); }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    peer->socket().async_read_some(buffers, std::forward<Handler>(handler));
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    const auto bytes = beast::buffers_to_string(buffers);
    peer->write(bytes);
    asio::post(get_executor(),
               beast::bind_front_handler(std::forward<Handler>(handler), beast::error_code{}, bytes.size()));
  }
};

/// The reader closes the socket, once Beast has reported the end.
template <class Handler>
void async_teardown(beast::role_type /*role*/, queued_stream& stream, Handler&& handler) {
  asio::post(stream.get_executor(),
             beast::bind_front_handler(std::forward<Handler>(handler), beast::error_code{}));
}

class websocket_reader : public std::enable_shared_from_this<websocket_reader> {
 public:
  websocket_reader(server_state& server, std::shared_ptr<peer_socket> peer)
      : peer_(std::move(peer)),
        stream_(queued_stream{peer_}),
        session_(std::make_shared<client_session>(server, peer_)) {
    // The limit is ours to enforce, so that the refusal can name it.
    stream_.read_message_max(0);
  }

  void accept(const beast::http::request<beast::http::string_body>& upgrade) {
    stream_.async_accept(upgrade, [self = shared_from_this()](beast::error_code fault) {
      if (fault) return self->end();
      self->session_->start();
      self->read();
    });
  }

 private:
  void read() {
    if (!peer_->writable()) return end();
    // Doubling, since a flat buffer would otherwise be copied at every step of a large frame.
    if (text_.size() >= read_step_bytes && text_.capacity() < text_.size() + read_step_bytes)
      text_.reserve(text_.size() * 2);
    // Beast makes room for as much as the frame announces, up to this.
    const auto step = std::min(read_step_bytes, session_->frame_limit() + 1 - text_.size());
    stream_.async_read_some(text_, step, [self = shared_from_this()](beast::error_code fault, std::size_t) {
      if (fault) return self->end();
      self->take();
    });
  }

  void take() {
    const std::string_view text{static_cast<const char*>(text_.data().data()), text_.size()};
    if (text.size() > session_->frame_limit()) {
      session_->refuse_oversized(text);
      return end();
    }
    const bool whole = stream_.is_message_done();
    if (!refused_ && text.size() > limits::own_input_bytes) {
      refused_ = !session_->make_room(text);
      // A sender that stalls must not keep shared memory.
      if (whole || refused_)
        peer_->keep_open();
      else
        peer_->close_after(limits::read_stall);
    }
    if (whole && !refused_) session_->receive(text);
    if (whole || refused_) {
      text_.clear();
      if (text_.capacity() > limits::own_input_bytes) text_.shrink_to_fit();
    }
    if (!whole) return read();
    refused_ = false;
    session_->when_ready([self = shared_from_this()] { self->read(); });
  }

  void end() {
    session_->disconnected();
    peer_->finish_and_discard();
  }

  std::shared_ptr<peer_socket> peer_;
  beast::websocket::stream<queued_stream, false> stream_;
  beast::flat_buffer text_;
  /// The rest of this frame is passed over.
  bool refused_ = false;
  std::shared_ptr<client_session> session_;
};

} // namespace

void serve_websocket(server_state& server, std::shared_ptr<peer_socket> peer,
                     const beast::http::request<beast::http::string_body>& upgrade) {
  std::make_shared<websocket_reader>(server, std::move(peer))->accept(upgrade);
}

} // namespace holdfast
