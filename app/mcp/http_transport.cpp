// Streamable HTTP: each message is a POST, answered as JSON or as an event stream. A GET stream brings what
// the server has to say by itself, or continues a stream that broke. The stateless revision has no GET
// streams and no sessions.
#include <boost/asio/steady_timer.hpp>

#include "app/gateway/context.hpp"
#include "app/io/json_fields.hpp"
#include "app/mcp/http_failure.hpp"
#include "app/mcp/oauth/token_source.hpp"
#include "app/mcp/request_headers.hpp"
#include "app/mcp/transport.hpp"
#include "app/net/event_stream.hpp"
#include "app/net/http_client.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration first_reopening_pause = 1s;
constexpr duration longest_reopening_pause = 1min;
/// Keeps `retry: 0` from causing a busy loop.
constexpr duration min_retry_delay = 50ms;
/// A quiet stream is opened anew after this long, in case its connection has died unnoticed.
constexpr duration longest_silence = 5min;

class streamable_http final : public mcp_transport, public std::enable_shared_from_this<streamable_http> {
 public:
  streamable_http(gateway_context& gateway, const mcp_server_settings& server, oauth_token_source* tokens,
                  listener told)
      : io_(gateway.io),
        http_(gateway.http),
        server_(server),
        tokens_(tokens),
        url_(server.url.value),
        listener_(std::move(told)) {}

  ~streamable_http() override {
    for (const auto& open : exchanges_) http_.cancel(open->call);
    if (!session_.empty()) http_.send(request_for("DELETE"), [](const http_outcome&) {});
  }

  void send(const json::object& message, std::vector<http_header> headers) override {
    auto next = std::make_shared<exchange>(io_);
    next->body = json::serialize(message);
    next->headers = make_standard_mcp_headers(message);
    std::ranges::move(headers, std::back_inserter(next->headers));
    if (const auto* method = message.if_contains("method")) {
      if (const auto* id = message.if_contains("id")) next->request = id->as_int64();
      next->starts_session = *method == "initialize";
      next->ends_handshake = *method == "notifications/initialized";
    }
    // POSTs can overtake each other, and servers refuse requests until the handshake has ended.
    if (held_) return held_->push_back(std::move(next));
    if (next->ends_handshake) held_.emplace();
    begin(next);
  }

  void cancel(std::int64_t id, const std::string& reason) override {
    if (version_ != stateless_mcp_version) return mcp_transport::cancel(id, reason);
    // In the stateless revision, closing the response stream is the cancellation.
    for (const auto& open : exchanges_)
      if (open->request == id) http_.cancel(open->call);
  }

  void agree(const std::string& version) override { version_ = version; }

  void forget(std::int64_t id) override {
    const auto is_meant = [id](const shared_exchange& open) { return open->request == id; };
    if (held_) std::erase_if(*held_, is_meant);
    if (const auto found = std::ranges::find_if(exchanges_, is_meant); found != exchanges_.end()) {
      http_.abandon((*found)->call);
      exchanges_.erase(found);
    }
  }

 private:
  /// One message and its answer, or with no body the server's own stream.
  struct exchange {
    explicit exchange(asio::io_context& io) : pause(io) {}
    std::string body;
    std::optional<std::int64_t> request;
    std::vector<http_header> headers;
    bool starts_session{};
    bool ends_handshake{};
    bool appends_slash{};
    /// The token of the latest attempt, and that of the one before if it got HTTP 401.
    std::string access_token;
    std::string rejected_token;
    http_call call;
    event_stream_parser events;
    std::string json_answer;
    std::string last_event;
    std::optional<duration> retry_delay;
    /// It has been a stream, so a refusal now says nothing of whether the request ran.
    bool reopened{};
    asio::steady_timer pause;
    duration next_pause = first_reopening_pause;
  };
  using shared_exchange = std::shared_ptr<exchange>;

  outgoing_request request_for(std::string method) const {
    outgoing_request request{
        .method = std::move(method),
        .url = url_,
        .headers = {{"Accept", "application/json, text/event-stream"}},
        .connect_timeout = duration{server_.connection_timeout_ms.value},
        .idle_timeout = std::max(longest_silence, 2 * duration{server_.request_timeout_ms.value}),
        .max_response_bytes = max_mcp_message_bytes};
    if (!session_.empty()) request.headers.push_back({"Mcp-Session-Id", session_});
    if (is_legacy_mcp_version(version_)) request.headers.push_back({"MCP-Protocol-Version", version_});
    for (const auto& [name, value] : server_.headers)
      if (!tokens_ || lowercase(name) != "authorization") request.headers.push_back({name, value.value});
    if (tokens_) request.headers.push_back({"Authorization", "Bearer " + access_token_});
    return request;
  }

  outgoing_request make_request(const exchange& open) const {
    if (open.body.empty() || open.reopened) {
      auto request = request_for("GET");
      if (!open.last_event.empty()) request.headers.push_back({"Last-Event-ID", open.last_event});
      return request;
    }
    auto request = request_for("POST");
    if (open.appends_slash && !request.url.ends_with('/')) request.url += '/';
    request.headers.push_back({"Content-Type", "application/json"});
    std::ranges::copy(open.headers, std::back_inserter(request.headers));
    request.body = open.body;
    request.at_most_once = true;
    return request;
  }

  void begin(const shared_exchange& open) {
    exchanges_.insert(open);
    if (!tokens_) return start_transfer(open);
    tokens_->acquire(open->rejected_token,
                     [weak = weak_from_this(), open](const result<std::string>& access_token) {
                       if (const auto self = weak.lock()) self->handle_token(open, access_token);
                     });
  }

  void handle_token(const shared_exchange& open, const result<std::string>& access_token) {
    if (!exchanges_.contains(open)) return;
    if (access_token) {
      open->access_token = access_token_ = *access_token;
      return start_transfer(open);
    }
    exchanges_.erase(open);
    const bool needs_login = access_token.error().code == error_code::not_found;
    report_failure(
        open,
        {needs_login ? request_fate::unauthorized : request_fate::not_run, access_token.error().message},
        true);
  }

  void start_transfer(const shared_exchange& open) {
    open->events = {};
    open->call = http_.stream(
        make_request(*open),
        [this, open](const incoming_response& response, std::string_view bytes) {
          const auto alive = shared_from_this();
          take_bytes(shared_exchange{open}, response, bytes);
        },
        [this, open](const http_outcome& outcome) {
          const auto alive = shared_from_this();
          finish(shared_exchange{open}, outcome);
        });
  }

  void take_bytes(const shared_exchange& open, const incoming_response& response, std::string_view bytes) {
    if (open->starts_session) session_ = response.header("Mcp-Session-Id").value_or("");
    if (open->appends_slash && !url_.ends_with('/')) url_ += '/';
    if (!is_stream(response)) {
      open->json_answer.append(bytes);
      return;
    }
    open->events.feed(bytes, [&](const server_event& event) {
      if (!event.id.empty()) open->last_event = event.id;
      if (take_message(event.data)) open->next_pause = first_reopening_pause;
    });
    if (const auto delay = open->events.get_retry_delay()) open->retry_delay = delay;
  }

  static bool is_stream(const incoming_response& response) {
    return response.ok() &&
           lowercase(response.header("Content-Type").value_or("")).starts_with("text/event-stream");
  }

  bool take_message(std::string_view text) {
    const auto message = parse_json(valid_utf8(text));
    if (message) listener_.on_message(*message);
    return message.has_value();
  }

  void finish(const shared_exchange& open, const http_outcome& outcome) {
    const auto& response = outcome ? *outcome : outcome.error().partial;
    if (outcome) take_message(std::exchange(open->json_answer, {}));
    // An answered request has been forgotten by now.
    if (exchanges_.erase(open) == 0) return;
    if (wants_final_slash(response) && !std::exchange(open->appends_slash, true)) return begin(open);
    // A request that got HTTP 401 has not run, so it is repeated once with a refreshed token.
    if (tokens_ && response.status == 401 && open->rejected_token.empty()) {
      open->rejected_token = open->access_token;
      return begin(open);
    }
    const bool oversized = !outcome && outcome.error().fault == http_fault::too_large;
    const bool resumable =
        open->request && !open->last_event.empty() && !oversized && version_ != stateless_mcp_version;
    if (is_stream(response) && (open->body.empty() || resumable)) return reopen(open);
    if (open->ends_handshake && response.ok()) return end_handshake();
    // A server need not offer a stream of its own.
    if (open->body.empty() && !open->reopened) return;
    auto cause = classify_http_failure(outcome, server_, has_session_);
    if (cause.fate == request_fate::session_gone) session_.clear();
    // After HTTP 403 the token is still valid for other requests.
    const bool lost = cause.fate == request_fate::session_gone || open->ends_handshake ||
                      (cause.fate == request_fate::unauthorized && response.status == 401) ||
                      (!outcome && !outcome.error().maybe_sent);
    report_failure(open, std::move(cause), lost);
  }

  void report_failure(const shared_exchange& open, mcp_failure cause, bool is_connection_lost) {
    if (is_connection_lost) listener_.on_lost(cause, false);
    if (open->reopened) cause.fate = request_fate::unknown;
    if (open->request) listener_.on_failure(*open->request, std::move(cause));
    if (open->body.empty() && !is_connection_lost) reopen(open);
  }

  /// The config drops the slash at the end of an address, and some servers insist on it.
  bool wants_final_slash(const incoming_response& response) const {
    return version_.empty() && !url_.ends_with('/') && !url_.contains('?') &&
           (response.status == 404 || (response.status >= 300 && response.status < 400));
  }

  void end_handshake() {
    has_session_ = !session_.empty();
    begin(std::make_shared<exchange>(io_));
    const auto waiting = *std::exchange(held_, std::nullopt);
    for (const auto& next : waiting) begin(next);
  }

  void reopen(const shared_exchange& open) {
    exchanges_.insert(open);
    open->reopened = true;
    open->rejected_token.clear();
    // The server's own stream has no deadline, so it keeps its backoff even if `retry` is shorter.
    const auto min_delay = open->request ? min_retry_delay : open->next_pause;
    open->pause.expires_after(std::max(open->retry_delay.value_or(open->next_pause), min_delay));
    if (!open->request) open->next_pause = std::min(2 * open->next_pause, longest_reopening_pause);
    open->pause.async_wait([this, wanted = std::weak_ptr{open}](auto) {
      if (const auto still_open = wanted.lock()) begin(still_open);
    });
  }

  asio::io_context& io_;
  http_client& http_;
  const mcp_server_settings& server_;
  oauth_token_source* tokens_;
  std::string access_token_;
  std::string url_;
  listener listener_;
  std::string session_;
  bool has_session_{};
  std::string version_;
  std::set<shared_exchange> exchanges_;
  /// Set while the handshake's last message is on its way.
  std::optional<std::vector<shared_exchange>> held_;
};

} // namespace

std::shared_ptr<mcp_transport> http_transport(gateway_context& gateway, const mcp_server_settings& server,
                                              oauth_token_source* tokens, mcp_transport::listener listener) {
  return std::make_shared<streamable_http>(gateway, server, tokens, std::move(listener));
}

} // namespace holdfast
