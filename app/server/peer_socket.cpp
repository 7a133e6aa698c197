#include "app/server/peer_socket.hpp"

#include <array>
#include <ranges>

#include <boost/asio/post.hpp>
#include <boost/container/static_vector.hpp>

#include "app/server/limits.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

constexpr duration linger_time = 2s;
/// Small writes share a piece up to this size, and the last piece's buffer is kept if it is no larger.
constexpr std::size_t piece_bytes = 64 * 1024;
constexpr std::size_t pieces_per_send = 64;

} // namespace

peer_socket::peer_socket(socket_type socket, asio::ip::address from, peer_group& group)
    : socket_(std::move(socket)),
      from_(std::move(from)),
      group_(group),
      deadline_(socket_.get_executor()),
      stall_(socket_.get_executor()) {
  boost::system::error_code ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay{true}, ignored);
  std::ignore = socket_.non_blocking(true, ignored);
}

bool peer_socket::congested() const {
  return unsent() > limits::congested_bytes;
}

void peer_socket::write(std::string_view bytes) {
  if (state_ != state::open) return;
  if (unsent() > limits::unsent_bytes) return drop();
  if (!output_.back().empty() && output_.back().size() + bytes.size() > piece_bytes) output_.emplace_back();
  output_.back().append(bytes);
  unsent_ += bytes.size();
  group_.unsent_bytes += bytes.size();
  if (!std::exchange(flushing_, true))
    asio::post(socket_.get_executor(), [self = shared_from_this()] { self->flush(); });
  if (group_.unsent_bytes > limits::all_unsent_bytes) group_.on_overfull();
}

void peer_socket::drop() {
  if (state_ == state::closed) return;
  log_scope{"server"}.warn("dropped a client at {} that left {} bytes unread", from_.to_string(), unsent());
  free_output();
  // Later, since the writer may be walking a list that closing changes.
  state_ = state::finishing;
  asio::post(socket_.get_executor(), [self = shared_from_this()] { self->close(); });
}

void peer_socket::free_output() {
  group_.unsent_bytes -= std::exchange(unsent_, 0);
  output_.resize(1);
  std::string{}.swap(output_.front());
  sent_ = 0;
}

std::size_t peer_socket::send_some(boost::system::error_code& fault) {
  boost::container::static_vector<asio::const_buffer, pieces_per_send> pieces;
  for (const auto& piece : output_ | std::views::take(pieces_per_send)) pieces.push_back(asio::buffer(piece));
  pieces.front() += sent_;
  const auto taken = socket_.write_some(pieces, fault);
  for (sent_ += taken; output_.size() > 1 && sent_ >= output_.front().size(); output_.pop_front())
    sent_ -= output_.front().size();
  return taken;
}

void peer_socket::flush() {
  if (state_ == state::closed) return;
  boost::system::error_code fault;
  const auto taken = send_some(fault);
  unsent_ -= taken;
  group_.unsent_bytes -= taken;
  if (fault && fault != asio::error::would_block) return close();
  if (unsent() > 0) {
    stalled_since_ = std::chrono::steady_clock::now();
    stall_.expires_at(stalled_since_ + limits::write_stall);
    stall_.async_wait([self = shared_from_this()](auto cancelled) {
      if (!cancelled) self->drop();
    });
    socket_.async_wait(socket_type::wait_write, [self = shared_from_this()](auto) {
      self->stall_.cancel();
      self->flush();
    });
    return;
  }
  stalled_since_ = steady_time::max();
  flushing_ = false;
  sent_ = 0;
  output_.front().clear();
  if (output_.front().capacity() > piece_bytes) output_.front().shrink_to_fit();
  if (state_ == state::finishing) return end_our_half();
  if (on_flushed) std::exchange(on_flushed, nullptr)();
}

void peer_socket::finish() {
  if (state_ != state::open) return;
  state_ = state::finishing;
  if (!flushing_) end_our_half();
}

void peer_socket::end_our_half() {
  if (peer_finished_) return close();
  boost::system::error_code ignored;
  std::ignore = socket_.shutdown(socket_type::shutdown_send, ignored);
  close_after(linger_time);
}

void peer_socket::finish_and_discard() {
  finish();
  discard();
}

void peer_socket::discard() {
  thread_local std::array<char, 16 * 1024> waste;
  socket_.async_read_some(asio::buffer(waste), [self = shared_from_this()](auto fault, std::size_t) {
    if (!fault) return self->discard();
    self->peer_finished_ = true;
    if (!self->flushing_) self->close();
  });
}

void peer_socket::close() {
  if (std::exchange(state_, state::closed) == state::closed) return;
  const auto self = shared_from_this();
  boost::system::error_code ignored;
  std::ignore = socket_.close(ignored);
  deadline_.cancel();
  stall_.cancel();
  free_output();
  on_shutdown = nullptr;
  if (on_flushed) std::exchange(on_flushed, nullptr)();
  group_.on_gone(this);
}

void peer_socket::close_after(duration time) {
  if (state_ == state::closed) return;
  deadline_.expires_after(time);
  deadline_.async_wait([self = shared_from_this()](auto cancelled) {
    if (!cancelled) self->close();
  });
}

} // namespace holdfast
