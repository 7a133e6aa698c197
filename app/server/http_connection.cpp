#include "app/server/http_connection.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/websocket/rfc6455.hpp>

#include "app/server/cors.hpp"
#include "app/server/limits.hpp"
#include "app/server/websocket.hpp"
#include "config/settings.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

namespace beast = boost::beast;
namespace http = beast::http;

struct route_match {
  const route* found{};
  /// Some route has the path, under whatever method.
  bool known_path{};
};

route_match match_route(const std::vector<route>& routes, std::string_view method, std::string_view path) {
  if (method == "HEAD") method = "GET";
  route_match best;
  for (const auto& candidate : routes) {
    const std::string_view pattern = candidate.path;
    const bool exact = pattern == path;
    if (!exact && !(pattern.ends_with('*') && path.starts_with(pattern.substr(0, pattern.size() - 1))))
      continue;
    best.known_path |= exact;
    if (candidate.method != method) continue;
    if (exact) return {&candidate, true};
    if (!best.found || best.found->path.size() < pattern.size()) best.found = &candidate;
  }
  return best;
}

web_response refusal_for(token_verdict verdict) {
  if (verdict == token_verdict::wrong_too_often)
    return retry_response(429, "the gateway token was wrong too many times", limits::wrong_token_window);
  auto response = error_response(401, verdict == token_verdict::missing
                                          ? "send the gateway token as \"Authorization: Bearer TOKEN\""
                                          : "the gateway token is wrong");
  response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

class http_connection : public std::enable_shared_from_this<http_connection> {
 public:
  http_connection(server_state& server, std::shared_ptr<peer_socket> peer)
      : server_(server), peer_(std::move(peer)) {}

  void start() {
    peer_->on_shutdown = [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->shut_down();
    };
    read_head(limits::handshake_time);
  }

 private:
  enum class stage { reading, handling, streaming };

  /// What a route's handler holds. It speaks for one request only.
  class exchange final : public web_exchange {
   public:
    explicit exchange(http_connection& connection)
        : connection_(connection.shared_from_this()), number_(connection.answered_) {}
    ~exchange() override {
      if (current()) connection_->interrupt("the request was interrupted; send it again");
    }

    void respond(web_response response) override {
      if (at(stage::handling)) connection_->respond(std::move(response));
    }
    void begin(web_response head) override {
      if (at(stage::handling)) connection_->begin_stream(std::move(head));
    }
    void write(std::string_view bytes) override {
      if (at(stage::streaming)) connection_->write_chunk(bytes);
    }
    void finish() override {
      if (at(stage::streaming)) connection_->finish_stream();
    }
    void on_abandoned(std::function<void()> callback) override {
      if (current()) connection_->on_abandoned_ = std::move(callback);
    }

   private:
    bool current() const { return connection_->answered_ == number_ && connection_->peer_->writable(); }
    bool at(stage expected) const { return current() && connection_->stage_ == expected; }

    std::shared_ptr<http_connection> connection_;
    std::uint64_t number_;
  };

  void read_head(duration patience) {
    stage_ = stage::reading;
    keep_alive_ = head_only_ = false;
    cors_headers_.clear();
    peer_->close_after(patience);
    parser_.emplace();
    parser_->header_limit(limits::header_bytes);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    http::async_read_header(peer_->socket(), input_, *parser_,
                            [self = shared_from_this()](beast::error_code fault, std::size_t) {
                              if (fault) return self->fail(fault);
                              self->route_request();
                            });
  }

  void fail(beast::error_code fault) {
    keep_alive_ = false;
    if (fault == http::error::header_limit) return refuse_headers();
    if (fault == http::error::body_limit) return refuse_body();
    if (fault == http::error::end_of_stream ||
        fault.category() != make_error_code(http::error::bad_method).category())
      return peer_->finish_and_discard();
    respond(error_response(400, "this is not valid HTTP: " + fault.message()));
  }

  void refuse_headers() {
    respond(error_response(431, fmt::format("headers have at most {} bytes and {} fields",
                                            limits::header_bytes, limits::header_fields)));
  }

  void refuse_body() {
    respond(error_response(413, fmt::format("the body has at most {} bytes here", route_->max_body_bytes)));
  }

  void route_request() {
    const auto& head = parser_->get();
    if (std::cmp_greater(std::distance(head.begin(), head.end()), limits::header_fields))
      return refuse_headers();
    const std::string_view target = head.target();
    request_ = {.method = std::string{head.method_string()},
                .path = std::string{target.substr(0, target.find('?'))}};
    for (const auto& field : head)
      request_.headers.emplace_back(lowercase(field.name_string()), field.value());
    head_only_ = head.method() == http::verb::head;
    chunked_ = head.version() >= 11;
    // A body that is left unread would pass for the next request.
    keep_alive_ = chunked_ && head.keep_alive() && parser_->is_done();

    const auto site = check_site(request_.header("host"), request_.header("origin"), server_.loopback_only,
                                 server_.context.config.get()->gateway.control_ui.allowed_origins);
    if (!site) return respond(error_response(403, site.error().message));
    if (beast::websocket::is_upgrade(head)) return serve_websocket(server_, peer_, head);
    if (match_route(server_.context.routes, "OPTIONS", request_.path).found)
      cors_headers_ = make_cors_headers(request_.header("origin"));
    const auto match = match_route(server_.context.routes, request_.method, request_.path);
    if (!match.found)
      return respond(match.known_path ? error_response(405, "this path does not take that method")
                                      : error_response(404, "not found"));
    route_ = match.found;
    authorize();
  }

  void authorize() {
    constexpr std::string_view scheme = "bearer ";
    const auto header = request_.header("authorization");
    const std::string token{
        lowercase(header.substr(0, scheme.size())) == scheme ? trim(header.substr(scheme.size())) : ""};
    server_.tokens.check(peer_->from(), token,
                         [self = shared_from_this()](token_verdict verdict) { self->admit(verdict); });
  }

  void admit(token_verdict verdict) {
    request_.authorized = verdict == token_verdict::right;
    if (!request_.authorized && route_->access == route_access::token) return respond(refusal_for(verdict));
    if (!server_.http_rates.admit(peer_->from(), request_.authorized, std::chrono::steady_clock::now()))
      return respond(retry_response(429, rate_refusal()));
    read_body();
  }

  void read_body() {
    if (parser_->is_done()) return handle();
    if (parser_->content_length().value_or(0) > route_->max_body_bytes) return refuse_body();
    parser_->body_limit(route_->max_body_bytes);
    parser_->eager(true);
    share_.emplace(request_.authorized ? server_.input : server_.anonymous_input);
    if (!make_room()) return;
    if (lowercase(request_.header("expect")) == "100-continue") peer_->write("HTTP/1.1 100 Continue\r\n\r\n");
    peer_->close_after(limits::body_time);
    // Beast reads only as much at a time as the buffer has room for.
    input_.reserve(std::min<std::size_t>(parser_->content_length().value_or(4096), input_.max_size()));
    read_body_part();
  }

  void read_body_part() {
    http::async_read_some(peer_->socket(), input_, *parser_,
                          [self = shared_from_this()](beast::error_code fault, std::size_t) {
                            if (fault) return self->fail(fault);
                            if (!self->make_room()) return;
                            if (self->parser_->is_done()) return self->handle();
                            self->read_body_part();
                          });
  }

  /// For the whole body if its length is stated, and else for what has come. Refuses it if there is none.
  bool make_room() {
    if (share_->resize(parser_->content_length().value_or(parser_->get().body().size()))) return true;
    respond(retry_response(503, input_memory_full));
    return false;
  }

  void handle() {
    if (server_.closing && route_->access == route_access::token)
      return respond(retry_response(503, "the gateway is restarting or stopping"));
    keep_alive_ = chunked_ && parser_->get().keep_alive();
    request_.body = std::move(parser_->get().body());
    stage_ = stage::handling;
    peer_->keep_open();
    const auto number = answered_;
    route_->handle(std::move(request_), std::make_shared<exchange>(*this));
    if (answered_ == number) watch_for_hang_up();
  }

  void watch_for_hang_up() {
    peer_->socket().async_wait(
        peer_socket::socket_type::wait_read,
        [self = shared_from_this(), number = answered_](beast::error_code fault) {
          if (self->answered_ != number) return;
          char next{};
          // Input that waits is the client's next request.
          if (!fault && self->peer_->socket().receive(asio::buffer(&next, 1), asio::socket_base::message_peek,
                                                      fault) > 0)
            return;
          if (fault == asio::error::would_block) return self->watch_for_hang_up();
          self->peer_->close();
          if (self->on_abandoned_) std::exchange(self->on_abandoned_, nullptr)();
        });
  }

  void respond(web_response response) {
    response.headers.append_range(cors_headers_);
    keep_alive_ &= !server_.closing;
    peer_->write(response_head(response, content_length_of(response), keep_alive_));
    if (!head_only_) peer_->write(response.body);
    end_response();
  }

  void begin_stream(web_response head) {
    head.headers.append_range(cors_headers_);
    stage_ = stage::streaming;
    peer_->write(response_head(head, chunked_ ? "Transfer-Encoding: chunked\r\n" : "", keep_alive_));
    write_chunk(head.body);
  }

  void write_chunk(std::string_view bytes) {
    if (bytes.empty() || head_only_) return;
    if (chunked_) peer_->write(fmt::format("{:x}\r\n", bytes.size()));
    peer_->write(bytes);
    if (chunked_) peer_->write("\r\n");
  }

  void finish_stream() {
    // The next request is read after a write, so there is one even without a last chunk.
    peer_->write(chunked_ && !head_only_ ? "0\r\n\r\n" : "");
    end_response();
  }

  void interrupt(std::string_view reason) {
    if (stage_ == stage::handling) return respond(retry_response(503, reason));
    // Without its last chunk, the client knows that the stream was cut off.
    keep_alive_ = false;
    end_response();
  }

  void end_response() {
    ++answered_;
    stage_ = stage::reading;
    share_.reset();
    // Later, since it may own the exchange that is calling.
    if (on_abandoned_) asio::post(server_.context.io, [dropped = std::exchange(on_abandoned_, nullptr)] {});
    if (!keep_alive_ || !peer_->writable()) return peer_->finish_and_discard();
    peer_->on_flushed = [self = shared_from_this()] { self->read_head(limits::keep_alive_time); };
  }

  void shut_down() {
    if (stage_ != stage::reading) return interrupt("the gateway is restarting or stopping");
    // A new connection is left to make its request, and an idle one is ended.
    if (answered_ > 0 && !parser_->got_some()) peer_->close();
  }

  server_state& server_;
  std::shared_ptr<peer_socket> peer_;
  /// Bounded, since Beast would buffer a chunk's head or a trailer of any length.
  beast::flat_buffer input_{2 * limits::header_bytes};
  std::optional<input_share> share_;
  std::optional<http::request_parser<http::string_body>> parser_;
  web_request request_;
  /// Added to the response to the current request, also to an error.
  web_headers cors_headers_;
  const route* route_{};
  std::function<void()> on_abandoned_;
  std::uint64_t answered_ = 0;
  stage stage_ = stage::reading;
  bool keep_alive_ = false;
  bool head_only_ = false;
  bool chunked_ = false;
};

} // namespace

std::string content_length_of(const web_response& response) {
  return fmt::format("Content-Length: {}\r\n", response.body.size());
}

std::string response_head(const web_response& response, std::string_view framing, bool keep_alive) {
  const std::string_view phrase = http::obsolete_reason(static_cast<http::status>(response.status));
  auto head = fmt::format("HTTP/1.1 {} {}\r\n{}X-Content-Type-Options: nosniff\r\n", response.status, phrase,
                          framing);
  const auto add = [&](std::string_view name, std::string_view value) {
    auto line = fmt::format("{}: {}", name, value);
    std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
    head.append(line).append("\r\n");
  };
  add("Content-Type", response.content_type);
  if (!keep_alive) add("Connection", "close");
  for (const auto& [name, value] : response.headers) add(name, value);
  return head + "\r\n";
}

void serve_http(server_state& server, std::shared_ptr<peer_socket> peer) {
  std::make_shared<http_connection>(server, std::move(peer))->start();
}

} // namespace holdfast
