#include "app/server/web_server.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <tuple>

#include "app/server/http_connection.hpp"
#include "app/server/limits.hpp"
#include "app/server/listener.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

constexpr duration farewell_time = 250ms;
constexpr duration starved_pause = 100ms;
constexpr int accepts_per_round = 64;

void refuse_as_full(const file_descriptor& accepted) {
  const auto response =
      retry_response(503, fmt::format("the gateway serves at most {} connections", limits::connections));
  const auto bytes = response_head(response, content_length_of(response), false) + response.body;
  ::send(accepted.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  // Closing over an unread request would reset the connection.
  ::recv(accepted.get(), nullptr, limits::header_bytes, MSG_TRUNC);
}

} // namespace

web_server::web_server(gateway_context& context, client_hub& hub, const file_descriptor& listener,
                       std::vector<std::string> tokens)
    : state_{context, hub, gatekeeper{context.io, std::move(tokens)}, address_of(listener).loopback_only},
      group_{.on_overfull = [this] { drop_slowest(); },
             .on_gone = [this](peer_socket* gone) { forget(gone); }},
      listener_(context.io, listener.get()),
      timer_(context.io) {}

web_server::~web_server() {
  if (listener_.is_open()) listener_.release();
  on_empty_ = nullptr;
  close_all();
}

void web_server::start() {
  accept_waiting();
}

void web_server::await_connections() {
  listener_.async_wait(asio::posix::descriptor_base::wait_read, [this](auto cancelled) {
    if (!cancelled) accept_waiting();
  });
}

// Asio's own accept would leave the descriptor open to a child that is spawned at that moment.
void web_server::accept_waiting() {
  if (state_.closing) return;
  for (int round = 0; round < accepts_per_round; ++round) {
    asio::ip::tcp::endpoint from;
    auto size = static_cast<socklen_t>(from.capacity());
    file_descriptor accepted{
        ::accept4(listener_.native_handle(), from.data(), &size, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    if (accepted) {
      starved_ = false;
      admit(std::move(accepted), from);
    } else if (errno == EAGAIN) {
      break;
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      if (!std::exchange(starved_, true))
        log_scope{"server"}.warn("new connections have to wait: {}", std::generic_category().message(errno));
      timer_.expires_after(starved_pause);
      timer_.async_wait([this](auto cancelled) {
        if (!cancelled) accept_waiting();
      });
      return;
    }
  }
  await_connections();
}

void web_server::admit(file_descriptor accepted, const asio::ip::tcp::endpoint& from) {
  if (peers_.size() >= limits::connections) return refuse_as_full(accepted);
  peer_socket::socket_type socket{state_.context.io};
  boost::system::error_code fault;
  if (socket.assign(from.protocol(), accepted.get(), fault)) return;
  accepted.release();
  auto peer = std::make_shared<peer_socket>(std::move(socket), from.address(), group_);
  peers_.emplace(peer.get(), peer);
  serve_http(state_, std::move(peer));
}

void web_server::forget(peer_socket* peer) {
  peers_.erase(peer);
  if (peers_.empty() && on_empty_) std::exchange(on_empty_, nullptr)();
}

void web_server::drop_slowest() {
  while (group_.unsent_bytes > limits::all_unsent_bytes) {
    const auto slowest = std::ranges::min_element(peers_, {}, [](const auto& item) {
      const auto& peer = *item.second;
      return std::tuple{peer.unsent() == 0, peer.stalled_since(), -static_cast<std::int64_t>(peer.unsent())};
    });
    slowest->second->drop();
  }
}

void web_server::close_all() {
  while (!peers_.empty()) peers_.begin()->second->close();
}

void web_server::shut_down(std::function<void()> then) {
  state_.closing = true;
  listener_.release();
  if (peers_.empty()) return then();
  on_empty_ = std::move(then);
  for (const auto& [key, peer] : std::unordered_map{peers_})
    if (const auto tell = peer->on_shutdown) tell();
  timer_.expires_after(farewell_time);
  timer_.async_wait([this](auto cancelled) {
    if (!cancelled) close_all();
  });
}

} // namespace holdfast
