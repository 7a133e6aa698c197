#include "app/net/websocket_client.hpp"

#include <sys/socket.h>

#include <deque>

#include <boost/asio/ssl.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/websocket.hpp>
#include <boost/beast/websocket/ssl.hpp>

#include "app/net/url.hpp"
#include "messages/time.hpp"

namespace holdfast {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;

class websocket_client::link {
 public:
  virtual ~link() = default;
  virtual void open() = 0;
  virtual void send(std::string text) = 0;
  virtual void cut() = 0;
};

namespace {

constexpr duration opening_patience = 20s;
constexpr duration silence_patience = 60s;
/// Discord describes a whole server in one message.
constexpr std::size_t max_message_bytes = 32 * 1024 * 1024;

using tls_stream = asio::ssl::stream<tcp::socket>;

asio::ssl::context& tls_context() {
  static auto context = [] {
    asio::ssl::context made{asio::ssl::context::tls_client};
    made.set_default_verify_paths();
    made.set_verify_mode(asio::ssl::verify_peer);
    SSL_CTX_set_min_proto_version(made.native_handle(), TLS1_2_VERSION);
    return made;
  }();
  return context;
}

template <class Stream>
class link_over final : public websocket_client::link,
                        public std::enable_shared_from_this<link_over<Stream>> {
 public:
  template <class... Arguments>
  link_over(url_parts url, websocket_handlers handlers, asio::io_context& io, Arguments&... arguments)
      : url_(std::move(url)),
        handlers_(std::move(handlers)),
        resolver_(io),
        deadline_(io),
        socket_(io, arguments...) {}

  void open() override {
    if (url_.scheme != "ws" && url_.scheme != "wss")
      return asio::post(socket_.get_executor(),
                        [self = this->shared_from_this()] { self->end("the address is no ws or wss URL"); });
    deadline_.expires_after(opening_patience);
    deadline_.async_wait([self = this->shared_from_this()](beast::error_code cancelled) {
      if (!cancelled) self->end("no connection to " + self->url_.host + " in time");
    });
    resolver_.async_resolve(url_.host, url_.port, then([this](const tcp::resolver::results_type& found) {
                              for (const auto& entry : found) addresses_.push_back(entry.endpoint());
                              connect();
                            }));
  }

  void send(std::string text) override {
    outgoing_.push_back(std::move(text));
    if (outgoing_.size() == 1) write();
  }

  void cut() override {
    ended_ = true;
    resolver_.cancel();
    deadline_.cancel();
    close_socket();
  }

 private:
  tcp::socket& tcp_socket() {
    if constexpr (std::is_same_v<Stream, tls_stream>)
      return socket_.next_layer().next_layer();
    else
      return socket_.next_layer();
  }

  void close_socket() {
    beast::error_code ignored;
    std::ignore = tcp_socket().close(ignored);
  }

  void end(const std::string& reason) {
    if (ended_) return;
    cut();
    handlers_.on_closed(socket_.reason().code, reason);
  }

  /// A completion handler that runs `next` after a success, and ends the connection after a failure.
  template <class Next>
  auto then(Next next) {
    return [self = this->shared_from_this(), next](beast::error_code fault, const auto&... values) {
      if (fault) self->end(self->url_.host + ": " + fault.message());
      if (!self->ended_) next(values...);
    };
  }

  void connect() {
    const auto address = addresses_.front();
    addresses_.pop_front();
    close_socket();
    // Asio would open a socket that child processes inherit.
    const int descriptor = ::socket(address.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
    beast::error_code fault{descriptor < 0 ? errno : 0, boost::system::system_category()};
    if (!fault) fault = tcp_socket().assign(address.protocol(), descriptor, fault);
    const auto connected = [this, next = then([this] { secure(); })](beast::error_code outcome) {
      if (outcome && !ended_ && !addresses_.empty()) return connect();
      next(outcome);
    };
    if (fault) return connected(fault);
    tcp_socket().async_connect(address, connected);
  }

  void secure() {
    if constexpr (std::is_same_v<Stream, tls_stream>) {
      auto* session = socket_.next_layer().native_handle();
      if (SSL_set_tlsext_host_name(session, url_.host.c_str()) != 1 ||
          SSL_set1_host(session, url_.host.c_str()) != 1)
        return end("TLS cannot check the name " + url_.host);
      socket_.next_layer().async_handshake(tls_stream::client, then([this] { upgrade(); }));
    } else {
      upgrade();
    }
  }

  void upgrade() {
    socket_.set_option(beast::websocket::stream_base::timeout{opening_patience, silence_patience, true});
    socket_.read_message_max(max_message_bytes);
    socket_.auto_fragment(false);
    socket_.control_callback([this](beast::websocket::frame_type type, beast::string_view /*payload*/) {
      if (!ended_ && type != beast::websocket::frame_type::close && handlers_.on_alive) handlers_.on_alive();
    });
    socket_.async_handshake(url_.authority, url_.target, then([this] {
                              deadline_.cancel();
                              read();
                            }));
  }

  void read() {
    socket_.async_read(incoming_, then([this](std::size_t size) {
                         handlers_.on_message({static_cast<const char*>(incoming_.cdata().data()), size});
                         incoming_ = {};
                         if (!ended_) read();
                       }));
  }

  void write() {
    socket_.async_write(asio::buffer(outgoing_.front()), then([this](std::size_t /*size*/) {
                          outgoing_.pop_front();
                          if (!outgoing_.empty()) write();
                        }));
  }

  url_parts url_;
  websocket_handlers handlers_;
  tcp::resolver resolver_;
  asio::steady_timer deadline_;
  beast::websocket::stream<Stream, false> socket_;
  std::deque<tcp::endpoint> addresses_;
  beast::flat_buffer incoming_;
  std::deque<std::string> outgoing_;
  bool ended_{};
};

} // namespace

websocket_client::websocket_client(asio::io_context& io, const std::string& url,
                                   websocket_handlers handlers) {
  auto parts = parse_url(url).value_or(url_parts{});
  if (parts.scheme == "wss")
    link_ = std::make_shared<link_over<tls_stream>>(std::move(parts), std::move(handlers), io, tls_context());
  else
    link_ = std::make_shared<link_over<tcp::socket>>(std::move(parts), std::move(handlers), io);
  link_->open();
}

websocket_client::~websocket_client() {
  link_->cut();
}

void websocket_client::send(std::string text) {
  link_->send(std::move(text));
}

} // namespace holdfast
