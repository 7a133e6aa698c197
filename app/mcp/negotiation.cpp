#include "app/mcp/negotiation.hpp"

#include "app/io/json_fields.hpp"

namespace holdfast {

namespace {

/// How long `server/discover` may stay unanswered before `initialize` is sent as well.
constexpr duration stdio_fallback_delay = 500ms;
constexpr duration http_fallback_delay = 5s;

const json::array& get_supported_versions(const mcp_outcome& discovery) {
  return discovery ? list_at(*discovery, "supportedVersions")
                   : list_at(discovery.error().rpc_error, "data.supported");
}

bool is_stateless_error(const mcp_failure& cause) {
  const auto code = number_at(cause.rpc_error, "code");
  return code == mcp_header_mismatch || code == mcp_missing_client_capability ||
         code == mcp_unsupported_version;
}

bool accepts_stateless_version(const mcp_outcome& discovery) {
  return discovery &&
         std::ranges::contains(get_supported_versions(discovery), json::value(stateless_mcp_version));
}

/// True if the response proves that `initialize` is not needed or cannot succeed.
bool is_conclusive(const mcp_outcome& discovery) {
  if (accepts_stateless_version(discovery)) return true;
  const auto& versions = get_supported_versions(discovery);
  if (versions.empty()) return !discovery && is_stateless_error(discovery.error());
  return std::ranges::none_of(versions, [](const json::value& version) {
    return version.is_string() && is_legacy_mcp_version(version.get_string());
  });
}

/// Owned by the handlers of its requests, so it never outlives the connection.
class version_negotiation : public std::enable_shared_from_this<version_negotiation> {
 public:
  version_negotiation(boost::asio::io_context& io, mcp_connection& connection, duration timeout,
                      mcp_connection::handler then)
      : connection_(connection),
        deadline_(std::chrono::steady_clock::now() + timeout),
        fallback_timer_(io),
        then_(std::move(then)) {}

  void send_discover() {
    discover_id_ =
        connection_.request("server/discover", {{"_meta", make_mcp_request_meta()}}, get_remaining_time(),
                            std::bind_front(&version_negotiation::handle_discovery, shared_from_this()));
  }

  void send_initialize() {
    if (std::exchange(initialize_sent_, true)) return;
    connection_.request("initialize",
                        {{"protocolVersion", legacy_mcp_versions[0]},
                         {"capabilities", json::object{}},
                         {"clientInfo", make_mcp_client_info()}},
                        get_remaining_time(),
                        std::bind_front(&version_negotiation::handle_initialization, shared_from_this()));
  }

  /// A legacy server may ignore `server/discover`. The probe stays pending, since a server that is only slow
  /// to start still answers it.
  void schedule_fallback(duration delay) {
    fallback_timer_.expires_after(delay);
    fallback_timer_.async_wait([weak = weak_from_this()](auto) {
      if (const auto self = weak.lock(); self && self->is_active()) self->send_initialize();
    });
  }

 private:
  bool is_active() const { return then_ && !connection_.is_retired(); }

  duration get_remaining_time() const {
    return std::max(std::chrono::ceil<duration>(deadline_ - std::chrono::steady_clock::now()), 1ms);
  }

  void handle_discovery(const mcp_outcome& outcome) {
    if (!is_active()) return;
    discovery_ = outcome;
    // Once `initialize` is sent its result decides, because it switches a server that has both to legacy
    // mode.
    if (initialize_failure_ || (!initialize_sent_ && is_conclusive(outcome))) return finish_without_session();
    send_initialize();
  }

  void handle_initialization(const mcp_outcome& outcome) {
    if (!is_active()) return;
    if (outcome) {
      const auto version = text_at(*outcome, "protocolVersion");
      if (is_legacy_mcp_version(version)) return finish(outcome);
      return fail(fmt::format("it speaks the unknown protocol version \"{}\"", version));
    }
    initialize_failure_ = outcome.error();
    if (discovery_) return finish_without_session();
    if (outcome.error().fate == request_fate::unknown) return finish(outcome);
    if (!discover_id_) send_discover();
  }

  void finish_without_session() {
    const auto& discovery = *discovery_;
    if (!is_conclusive(discovery)) return finish(std::unexpected{*initialize_failure_});
    if (accepts_stateless_version(discovery)) {
      auto server_info = *discovery;
      server_info.get_object()["protocolVersion"] = stateless_mcp_version;
      return finish(server_info);
    }
    const auto& versions = get_supported_versions(discovery);
    if (versions.empty()) return finish(discovery);
    fail(fmt::format("it supports only the protocol versions {}", json::serialize(versions)));
  }

  void fail(std::string reason) {
    finish(std::unexpected{mcp_failure{request_fate::answered, std::move(reason)}});
  }

  void finish(const mcp_outcome& outcome) {
    const auto then = std::exchange(then_, {});
    if (discover_id_) connection_.cancel(*discover_id_, "the negotiation has ended");
    if (outcome) connection_.set_protocol_version(text_at(*outcome, "protocolVersion"));
    then(outcome);
  }

  mcp_connection& connection_;
  steady_time deadline_;
  boost::asio::steady_timer fallback_timer_;
  mcp_connection::handler then_;
  std::optional<std::int64_t> discover_id_;
  std::optional<mcp_outcome> discovery_;
  bool initialize_sent_{};
  std::optional<mcp_failure> initialize_failure_;
};

} // namespace

void negotiate_mcp_version(boost::asio::io_context& io, mcp_connection& connection,
                           const mcp_server_settings& server, mcp_opening opening,
                           mcp_connection::handler then) {
  const duration timeout{server.connection_timeout_ms.value};
  const auto negotiation = std::make_shared<version_negotiation>(io, connection, timeout, std::move(then));
  if (opening == mcp_opening::initialize) return negotiation->send_initialize();
  negotiation->send_discover();
  negotiation->schedule_fallback(
      std::min(server.command.empty() ? http_fallback_delay : stdio_fallback_delay, timeout / 2));
}

} // namespace holdfast
