#include "app/server/client_session.hpp"

#include <atomic>

#include <boost/asio/dispatch.hpp>

#include "app/gateway/version.hpp"
#include "app/io/crypto.hpp"
#include "app/io/json_fields.hpp"
#include "app/server/frames.hpp"
#include "app/server/limits.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr const char* unknown_id = R"("invalid")";

connect_refusal connect_refusal_for(token_verdict verdict) {
  if (verdict == token_verdict::missing) return {"AUTH_TOKEN_MISSING", "unauthorized: gateway token missing"};
  if (verdict == token_verdict::wrong) return {"AUTH_TOKEN_MISMATCH", "unauthorized: gateway token mismatch"};
  return {"AUTH_RATE_LIMITED", "unauthorized: gateway token mismatch, too many times"};
}

/// Stands in for a connection that has ended.
struct absent_caller final : caller {
  std::string nobody;
  const std::string& name() const override { return nobody; }
  bool may(scope /*needed*/) const override { return false; }
  void subscribe(topic /*events*/, bool /*wanted*/) override {}
  void notify(std::string_view /*event*/, const json::value& /*payload*/) override {}
  request_hold hold_later_requests() override { return {}; }
};

} // namespace

/// It holds its session weakly, because the last copy of a call can die on any thread.
class client_session::request_channel final : public method_call::channel {
 public:
  request_channel(client_session& session, std::uint64_t request)
      : io_(session.server_.context.io), session_(session.weak_from_this()), request_(request) {}

  ~request_channel() override {
    if (!answered_)
      deliver(refusal_tail({error_code::unavailable, "the request was interrupted; send it again"}), true);
  }

  void answer(const serialized_json& payload, bool last) override {
    deliver(answer_tail(payload.text), last);
  }
  void refuse(error fault, json::object details) override {
    deliver(refusal_tail(fault, std::move(details)), true);
  }

  std::shared_ptr<caller> from() const override {
    if (auto session = session_.lock()) return session;
    return std::make_shared<absent_caller>();
  }

 private:
  void deliver(std::string outcome, bool last) {
    if (last && answered_.exchange(true)) return;
    asio::dispatch(io_, [weak = session_, request = request_, outcome = std::move(outcome), last] {
      if (const auto session = weak.lock()) session->settle(request, outcome, last);
    });
  }

  asio::io_context& io_;
  std::weak_ptr<client_session> session_;
  std::uint64_t request_;
  std::atomic<bool> answered_ = false;
};

client_session::client_session(server_state& server, std::shared_ptr<peer_socket> peer)
    : server_(server),
      hub_(server.hub),
      peer_(std::move(peer)),
      nonce_(random_uuid()),
      share_(server.input),
      room_timer_(server.context.io) {}

client_session::~client_session() {
  hub_.remove(*this);
}

void client_session::start() {
  if (server_.closing) return shut_down();
  peer_->on_shutdown = [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->shut_down();
  };
  peer_->close_after(limits::handshake_time);
  send_frame({event_head("connect.challenge", {{"nonce", nonce_}, {"ts", to_json(wall_now())}}), "}"});
}

std::size_t client_session::frame_limit() const {
  return stage_ == stage::serving ? limits::frame_bytes : limits::handshake_frame_bytes;
}

void client_session::receive(std::string_view text) {
  if (stage_ == stage::closed) return;
  if (std::exchange(reading_bytes_, 0) > 0) share_.resize(open_bytes_);
  const auto frame = parse_json(text);
  if (!frame) return refuse_malformed(leading_id(text).value_or(unknown_id), frame.error().message);
  const auto* id = value_at(*frame, "id").if_string();
  if (!id || id->empty() || id->size() > limits::request_id_bytes)
    return refuse_malformed(unknown_id,
                            fmt::format("id must be a string of 1 to {} bytes", limits::request_id_bytes));
  auto id_text = json::serialize(*id);
  const auto* method = value_at(*frame, "method").if_string();
  if (!method || value_at(*frame, "type") != "req")
    return refuse_malformed(id_text, R"(a request has the type "req" and a method)");
  static const json::value none = json::object{};
  const auto& given = value_at(*frame, "params");
  const auto& params = given.is_null() ? none : given;
  if (!params.is_object()) return refuse_malformed(id_text, "params must be an object");
  if (stage_ == stage::serving) return dispatch(std::move(id_text), *method, params, text.size());
  if (*method != "connect") return refuse_malformed(id_text, "the first request must be connect");
  connect(id_text, params);
}

void client_session::refuse_malformed(const std::string& id, const std::string& reason) {
  respond(id, refusal_tail({error_code::invalid, "invalid frame: " + reason}));
  if (stage_ != stage::serving) close(close_code::refused, "invalid handshake");
}

void client_session::refuse_oversized(std::string_view start_of_frame) {
  const auto reason = fmt::format("a frame has at most {} bytes{}", frame_limit(),
                                  stage_ == stage::serving ? "" : " before the handshake");
  respond(leading_id(start_of_frame).value_or(unknown_id), refusal_tail({error_code::invalid, reason}));
  close(close_code::too_large, reason);
}

bool client_session::make_room(std::string_view frame_so_far) {
  reading_bytes_ = frame_so_far.size();
  if (share_.resize(open_bytes_ + reading_bytes_)) return true;
  reading_bytes_ = 0;
  share_.resize(open_bytes_);
  if (const auto id = leading_id(frame_so_far))
    respond(*id, refusal_tail({error_code::unavailable, std::string{input_memory_full}}));
  else
    close(close_code::overloaded, input_memory_full);
  return false;
}

void client_session::connect(const std::string& id, const json::value& params) {
  auto decoded = from_json<connect_params>(params);
  if (!decoded) return refuse_malformed(id, decoded.error().message);
  stage_ = stage::checking_token;
  const auto token = decoded->auth.token;
  server_.tokens.check(peer_->from(), token,
                       [self = shared_from_this(), id, request = std::move(*decoded)](token_verdict verdict) {
                         if (self->stage_ != stage::checking_token) return;
                         const auto fault = verdict == token_verdict::right
                                                ? check_connect(request, self->nonce_, wall_now())
                                                : connect_refusal_for(verdict);
                         if (fault) return self->turn_away(id, *fault);
                         self->welcome(id, request);
                       });
}

void client_session::turn_away(const std::string& id, const connect_refusal& fault) {
  respond(id, refusal_tail({error_code::invalid, fault.message}, {{"code", fault.code}}));
  close(close_code::refused, fault.message);
}

void client_session::welcome(const std::string& id, const connect_params& params) {
  stage_ = stage::serving;
  name_ = first_bytes(params.client.id, 64);
  scopes_ = granted_scopes(params);
  if (params.client.display_name == "ACP") bridge_.emplace();
  peer_->keep_open();
  subscribe(topic::everyone, true);
  if (std::ranges::count(params.caps, "tool-events") > 0) subscribe(topic::tool_events, true);
  if (std::ranges::count(params.caps, "agent-events") > 0) subscribe(topic::agent_streams, true);

  const auto& context = server_.context;
  json::array methods;
  for (const auto& [method, entry] : context.methods.all()) methods.emplace_back(method);
  json::array events{"connect.challenge", "tick", "shutdown"};
  for (const auto& event : context.events) events.emplace_back(event);
  json::array scopes;
  for (const auto granted : scopes_) scopes.emplace_back(scope_name(granted));
  const auto& boot = context.actors.boot();
  respond(id,
          answer_tail(json::serialize(json::value{
              {"type", "hello-ok"},
              {"protocol", protocol_version},
              {"server", {{"version", program_version()}, {"connId", nonce_}, {"bootId", to_json(boot.id)}}},
              {"features", {{"methods", methods}, {"events", events}}},
              {"snapshot",
               {{"presence", json::array{}},
                {"health", json::object{}},
                {"stateVersion", {{"presence", 0}, {"health", 0}}},
                {"uptimeMs", to_json(age(boot.started_at, wall_now()))}}},
              {"auth", {{"role", "operator"}, {"scopes", scopes}}},
              {"policy",
               {{"maxPayload", limits::frame_bytes},
                {"maxBufferedBytes", limits::unsent_bytes},
                {"tickIntervalMs", to_json(limits::tick_interval)}}},
          })));
  resume_reading();
}

void client_session::dispatch(std::string id, std::string_view method, const json::value& params,
                              std::size_t bytes) {
  const auto& methods = server_.context.methods.all();
  const auto found = methods.find(method);
  if (found == methods.end())
    return respond(
        id, refusal_tail({error_code::invalid, fmt::format("unknown method: {}", first_bytes(method, 100))}));
  if (const auto needed = found->second.needs; !may(needed))
    return respond(id, refusal_tail({error_code::invalid, "missing scope: " + scope_name(needed)}));
  if (auto reason = take_on(bytes))
    return respond(id, refusal_tail({error_code::unavailable, std::move(*reason)}));
  open_.emplace(++requests_read_, open_request{std::move(id), bytes});
  const method_call call{std::make_shared<request_channel>(*this, requests_read_)};
  try {
    found->second.handle(params, call);
  } catch (const std::exception& fault) {
    log_scope{"server"}.error("{} failed: {}", method, fault.what());
    call.refuse({error_code::unavailable, fmt::format("{} failed: {}", method, fault.what())});
  }
}

/// Counts a request against every limit, or says which one it is past.
std::optional<std::string> client_session::take_on(std::size_t bytes) {
  if (!rate_.admit(std::chrono::steady_clock::now())) return rate_refusal();
  if (open_.size() >= limits::requests_in_flight)
    return fmt::format("a connection has at most {} open requests; send it again when one is answered",
                       limits::requests_in_flight);
  const auto held = open_bytes_ + bytes + limits::request_overhead_bytes;
  if (!share_.resize(held)) return std::string{input_memory_full};
  open_bytes_ = held;
  return std::nullopt;
}

void client_session::settle(std::uint64_t request, std::string_view outcome, bool last) {
  const auto found = open_.find(request);
  if (found == open_.end()) return;
  respond(found->second.id, outcome);
  open_bytes_ -= std::exchange(found->second.bytes, 0) + (last ? limits::request_overhead_bytes : 0);
  share_.resize(open_bytes_ + reading_bytes_);
  if (last) {
    open_.erase(found);
    room_ = room::free;
  }
  resume_reading();
}

void client_session::when_ready(std::function<void()> read_next) {
  read_next_ = std::move(read_next);
  resume_reading();
}

void client_session::resume_reading() {
  if (!read_next_) return;
  const bool full = waits_for_room() || open_bytes_ >= limits::request_bytes_in_flight;
  if (peer_->writable() && (stage_ == stage::checking_token || holds_ > 0 || full || peer_->congested())) {
    // While nobody reads, this is also what keeps the connection alive and learns of its end.
    peer_->on_flushed = [self = shared_from_this()] { self->resume_reading(); };
    return;
  }
  const auto self = shared_from_this();
  peer_->on_flushed = nullptr;
  std::exchange(read_next_, nullptr)();
}

request_hold client_session::hold_later_requests() {
  ++holds_;
  return {nullptr, server_.context.on_loop([weak = weak_from_this()](void* /*nothing*/) {
            const auto self = weak.lock();
            if (self && --self->holds_ == 0) self->resume_reading();
          })};
}

bool client_session::waits_for_room() {
  if (open_.size() < limits::requests_in_flight) return false;
  if (room_ == room::free) {
    room_ = room::awaited;
    room_timer_.expires_after(limits::wait_for_room);
    room_timer_.async_wait([weak = weak_from_this()](auto cancelled) {
      const auto self = weak.lock();
      if (cancelled || !self || self->room_ != room::awaited) return;
      self->room_ = room::given_up;
      self->resume_reading();
    });
  }
  return room_ == room::awaited;
}

void client_session::subscribe(topic events, bool wanted) {
  if (stage_ != stage::serving) return;
  hub_.subscribe(*this, events, wanted);
  if (events == topic::agent_streams) hub_.subscribe(*this, topic::tool_events, wanted);
}

void client_session::notify(std::string_view event, const json::value& payload) {
  send_event(event_head(event, payload));
}

void client_session::pass_on(std::string_view event, const json::value& payload, std::string_view head) {
  if (!bridge_ || event != "chat") return send_event(head);
  for (const auto& adapted : bridge_->adapt(payload.as_object())) notify(event, adapted);
}

void client_session::send_event(std::string_view head) {
  send_frame({head, R"(,"seq":)", fmt::format_int{++events_sent_}.c_str(), "}"});
}

void client_session::respond(std::string_view id, std::string_view outcome) {
  send_frame({R"({"type":"res","id":)", id, ",", outcome, "}"});
}

// Beast would make a system call for each message. A server's frame is only a length before its text.
void client_session::send_frame(std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const auto part : parts) size += part.size();
  const int length_bytes = size < 126 ? 0 : size < 65536 ? 2 : 8;
  std::string head{'\x81', static_cast<char>(length_bytes == 0 ? size : length_bytes == 2 ? 126 : 127)};
  for (int index = length_bytes - 1; index >= 0; --index) head += static_cast<char>(size >> (8 * index));
  peer_->write(head);
  for (const auto part : parts) peer_->write(part);
}

void client_session::close(close_code code, std::string_view reason) {
  reason = first_bytes(reason, 123);
  const auto number = static_cast<std::uint16_t>(code);
  peer_->write(std::string{'\x88', static_cast<char>(reason.size() + 2), static_cast<char>(number >> 8),
                           static_cast<char>(number)});
  peer_->write(reason);
  peer_->finish();
  disconnected();
  resume_reading();
}

void client_session::shut_down() {
  const auto& order = server_.context.health.stopping;
  const bool restart = order && order->restart;
  const std::string reason = restart ? "the gateway is restarting" : "the gateway is stopping";
  for (const auto& [number, request] : open_)
    respond(request.id, refusal_tail({error_code::restarting, reason + "; send the request again"}));
  json::object payload{{"reason", reason}};
  if (restart) payload.emplace("restartExpectedMs", 100);
  if (stage_ == stage::serving) notify("shutdown", payload);
  close(close_code::restarting, reason);
}

void client_session::disconnected() {
  stage_ = stage::closed;
  hub_.remove(*this);
  open_.clear();
  open_bytes_ = reading_bytes_ = 0;
  share_.resize(0);
}

} // namespace holdfast
