#include "app/channels/adapters/discord_gateway.hpp"

#include <random>

#include "app/channels/adapters/discord_inbox.hpp"
#include "app/net/websocket_client.hpp"

namespace holdfast {

namespace {

enum opcode {
  dispatch = 0,
  heartbeat = 1,
  identify = 2,
  resume = 6,
  reconnect = 7,
  invalid_session = 9,
  hello = 10,
  heartbeat_ack = 11
};

/// Servers, their messages, direct messages, and the messages' content.
constexpr int intents = (1 << 0) | (1 << 9) | (1 << 12) | (1 << 15);

/// Discord resets the token of a bot that identifies 1000 times in a day, and allows one every five seconds.
constexpr std::size_t identify_budget = 500;
constexpr duration budget_period = 24h;
constexpr duration identify_spacing = 5s;
constexpr std::int64_t identify_reserve = 10;
constexpr int max_failed_resumes = 3;
constexpr duration server_patience = 15s;

struct gateway_session {
  std::string id;
  std::string url;
  std::int64_t sequence{};

  friend bool operator==(const gateway_session&, const gateway_session&) = default;
};
BOOST_DESCRIBE_STRUCT(gateway_session, (), (id, url, sequence))

struct discord_memo {
  /// Every message up to its sequence number is committed.
  std::optional<gateway_session> session;
  std::vector<wall_time> identifies;
  std::optional<wall_time> complete_since;
};
BOOST_DESCRIBE_STRUCT(discord_memo, (), (session, identifies, complete_since))

/// What the operator must do, for the close codes after which Discord forbids another try.
std::optional<std::string> lasting_fault(int code) {
  if (code == 4004) return "Discord refused the token";
  if (code == 4014) return "switch on the Message Content intent in Discord's developer portal";
  if (code >= 4010 && code <= 4013) return fmt::format("Discord closed the connection with code {}", code);
  return std::nullopt;
}

class gateway_link final : public receiver {
 public:
  gateway_link(boost::asio::io_context& loop, provider_api api, start_channel start)
      : receiver(loop, std::move(start.report)),
        api_(std::move(api)),
        memo_(from_json<discord_memo>(start.memo).value_or(discord_memo{})),
        session_(memo_.session),
        inbox_(*this, api_, std::move(start.bookmarks), memo_.complete_since, [this] { save_progress(); }),
        pulse_(loop) {
    connect();
  }

 private:
  void connect() {
    api_.get("/users/@me", guard([this](const api_answer& me) {
               if (me.fault) return try_again({link_state::down, me.fault->detail}, me.fault->pause);
               inbox_.set_bot(text_at(me.body, "id"));
               if (failed_resumes_ >= max_failed_resumes) session_.reset();
               if (session_) return open(session_->url);
               api_.get("/gateway/bot",
                        guard([this](const api_answer& answer) { prepare_to_identify(answer); }));
             }));
  }

  void prepare_to_identify(const api_answer& answer) {
    if (answer.fault) return try_again({link_state::degraded, answer.fault->detail}, answer.fault->pause);
    const auto now = wall_now();
    auto& times = memo_.identifies;
    std::erase_if(times, [&](wall_time time) { return age(time, now) >= budget_period; });
    const auto& limit = value_at(answer.body, "session_start_limit");
    const link_changed spent{link_state::degraded, "the day's budget of new sessions is spent"};
    if (times.size() >= identify_budget) return try_again(spent, budget_period - age(times.front(), now));
    if (limit.is_object() && number_at(limit, "remaining") <= identify_reserve)
      return try_again(spent, duration{number_at(limit, "reset_after")});
    after(times.empty() ? 0ms : identify_spacing - age(times.back(), now),
          [this, url = text_at(answer.body, "url")] { open(url); });
  }

  void open(std::string url) {
    if (url.ends_with('/')) url.pop_back();
    failed_resumes_ = session_ ? failed_resumes_ + 1 : 0;
    socket_ = std::make_unique<websocket_client>(
        io, url + "/?v=10&encoding=json",
        websocket_handlers{
            .on_message = [this](std::string_view text) { take(parse_json(text).value_or(json::value())); },
            .on_closed = [this](int code, const std::string& reason) { closed(code, reason); }});
  }

  /// Never with a close frame: codes 1000 and 1001 would end the session.
  void hang_up() {
    socket_.reset();
    pulse_.cancel();
    ++connection_;
  }

  void try_again(link_changed fault, duration at_least = {}) {
    hang_up();
    back_off(std::move(fault), [this] { connect(); }, at_least);
  }

  void closed(int code, const std::string& reason) {
    if (const auto fault = lasting_fault(code)) {
      hang_up();
      return report(
          link_changed{link_state::degraded, *fault + ", then run `holdfast channels start discord`"});
    }
    if (code == 4003 || code == 4007 || code == 4009) session_.reset();
    try_again({link_state::degraded,
               code ? fmt::format("Discord closed the connection with code {}", code) : reason});
  }

  void send(opcode code, json::value data) {
    socket_->send(json::serialize(json::object{{"op", static_cast<int>(code)}, {"d", std::move(data)}}));
  }

  void take(const json::value& frame) {
    const auto& data = value_at(frame, "d");
    switch (number_at(frame, "op")) {
      case dispatch:
        return take_event(text_at(frame, "t"), number_at(frame, "s"), data);
      case hello:
        return greet(duration{std::max<std::int64_t>(number_at(data, "heartbeat_interval"), 100)});
      case heartbeat:
        return beat();
      case heartbeat_ack:
        awaits_ack_ = false;
        if (!established_at_) return;
        reset_backoff();
        report(link_changed{link_state::connected});
        if (std::chrono::steady_clock::now() - *established_at_ > server_patience)
          inbox_.stop_awaiting_servers();
        return;
      case invalid_session:
        if (!flag_at(frame, "d")) session_.reset();
        return try_again({link_state::degraded, "Discord ended the session"}, 1s);
      case reconnect:
        return try_again({link_state::degraded, "Discord asked for a new connection"});
      default:
        return;
    }
  }

  void greet(duration interval) {
    established_at_.reset();
    awaits_ack_ = false;
    std::random_device random;
    beat_after(duration{std::uniform_int_distribution<std::int64_t>{0, interval.count()}(random)}, interval);
    if (session_)
      return send(resume,
                  {{"token", api_.secret}, {"session_id", session_->id}, {"seq", session_->sequence}});
    // Charged before it is spent, so that a crash loop cannot lose count.
    memo_.identifies.push_back(wall_now());
    memo_.session.reset();
    memo_.complete_since = inbox_.progress().complete_since();
    report(save_memo{
        to_json(memo_), reply<done>{guard([this, connection = connection_](const result<done>& saved) {
          if (connection != connection_) return;
          if (!saved) return try_again({link_state::degraded, saved.error().message});
          send(identify,
               {{"token", api_.secret},
                {"intents", intents},
                {"properties", {{"os", "linux"}, {"browser", "holdfast"}, {"device", "holdfast"}}}});
        })}});
  }

  void beat() { send(heartbeat, session_ ? json::value(session_->sequence) : json::value()); }

  void beat_after(duration wait, duration interval) {
    pulse_.expires_after(wait);
    pulse_.async_wait(guard([this, interval, connection = connection_](boost::system::error_code cancelled) {
      if (cancelled || connection != connection_) return;
      if (std::exchange(awaits_ack_, true))
        return try_again({link_state::degraded, "Discord stopped answering"});
      beat();
      beat_after(interval, interval);
    }));
  }

  void take_event(const std::string& type, std::int64_t sequence, const json::value& data) {
    if (type == "READY") session_ = {text_at(data, "session_id"), text_at(data, "resume_gateway_url")};
    if (type == "READY" || type == "RESUMED") {
      failed_resumes_ = 0;
      established_at_ = std::chrono::steady_clock::now();
      report(link_changed{link_state::connected});
    }
    if (session_) session_->sequence = std::max(session_->sequence, sequence);
    inbox_.dispatch(type, data);
  }

  /// A session is worth resuming only once all that was missed before it has been read and committed.
  void save_progress() {
    if (memo_.session == session_) return;
    memo_.session = session_;
    memo_.complete_since = inbox_.progress().complete_since();
    report(save_memo{to_json(memo_)});
  }

  provider_api api_;
  discord_memo memo_;
  /// As far as it has been received, which may be further than the memo says.
  std::optional<gateway_session> session_;
  discord_inbox inbox_;
  std::unique_ptr<websocket_client> socket_;
  /// Counts hang-ups, so that a late callback does nothing to the next connection.
  int connection_{};
  int failed_resumes_{};
  std::optional<steady_time> established_at_;
  boost::asio::steady_timer pulse_;
  bool awaits_ack_{};
};

} // namespace

std::shared_ptr<receiver> discord_receiver(boost::asio::io_context& io, provider_api api,
                                           start_channel start) {
  return std::make_shared<gateway_link>(io, std::move(api), std::move(start));
}

} // namespace holdfast
