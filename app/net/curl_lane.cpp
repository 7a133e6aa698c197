#include "app/net/curl_lane.hpp"

#include <sys/epoll.h>

#include <array>
#include <span>

#include <boost/asio/post.hpp>

namespace holdfast {

namespace asio = boost::asio;
using std::chrono::steady_clock;

namespace {

int new_epoll_set() {
  const int set = ::epoll_create1(EPOLL_CLOEXEC);
  if (set < 0) throw std::system_error{errno, std::generic_category()};
  return set;
}

} // namespace

curl_lane::curl_lane(asio::io_context& io, std::function<void(curl_lane&)> after_work)
    : after_work_(std::move(after_work)),
      sockets_(io, new_epoll_set()),
      multi_(curl_multi_init()),
      timer_(io) {
  if (!multi_) throw std::bad_alloc{};
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &on_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &on_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, transfers_per_lane);
}

curl_lane::~curl_lane() {
  curl_multi_cleanup(multi_);
}

void curl_lane::add(CURL* easy) {
  ++transfers_;
  curl_multi_add_handle(multi_, easy);
  // libcurl skips the timer callback when its earliest deadline is unchanged.
  wake_soon();
  await_sockets();
}

void curl_lane::remove(CURL* easy) {
  curl_multi_remove_handle(multi_, easy);
  if (--transfers_ == 0) last_used_ = steady_clock::now();
}

const CURLMsg* curl_lane::next_ended() {
  int left = 0;
  return curl_multi_info_read(multi_, &left);
}

// Never fails: an unwatched transfer still ends, at its deadline, but an error here would end the whole
// lane's.
int curl_lane::on_socket(CURL* /*easy*/, curl_socket_t socket, int wanted, void* lane, void* /*unused*/) {
  const int set = static_cast<curl_lane*>(lane)->sockets_.native_handle();
  epoll_event watch{
      .events = (wanted & CURL_POLL_IN ? EPOLLIN : 0U) | (wanted & CURL_POLL_OUT ? EPOLLOUT : 0U),
      .data = {.fd = socket}};
  if (watch.events == 0)
    ::epoll_ctl(set, EPOLL_CTL_DEL, socket, nullptr);
  else if (::epoll_ctl(set, EPOLL_CTL_ADD, socket, &watch) != 0)
    ::epoll_ctl(set, EPOLL_CTL_MOD, socket, &watch);
  return 0;
}

void curl_lane::await_sockets() {
  if (transfers_ == 0 || std::exchange(awaiting_sockets_, true)) return;
  sockets_.async_wait(asio::posix::stream_descriptor::wait_read,
                      [weak = weak_from_this()](boost::system::error_code /*cancelled*/) {
                        const auto self = weak.lock();
                        if (!self) return;
                        // First, so that a callback that throws does not leave the lane unwatched.
                        self->awaiting_sockets_ = false;
                        self->await_sockets();
                        self->work_on_sockets();
                      });
}

int curl_lane::on_timer(CURLM* /*multi*/, long timeout_ms, void* lane) {
  auto& self = *static_cast<curl_lane*>(lane);
  self.due_ = timeout_ms > 0 ? steady_clock::now() + duration{timeout_ms} : steady_time::max();
  if (timeout_ms == 0) self.wake_soon();
  self.arm_timer();
  return 0;
}

void curl_lane::wake_soon() {
  if (std::exchange(wake_posted_, true)) return;
  asio::post(timer_.get_executor(), [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    self->wake_posted_ = false;
    self->work_on_timeouts();
  });
}

// Moving a timer is a system call, so one that is set too early is left to fire.
void curl_lane::arm_timer() {
  if (due_ >= armed_) return;
  armed_ = due_;
  timer_.expires_at(armed_);
  timer_.async_wait([weak = weak_from_this()](boost::system::error_code cancelled) {
    const auto self = weak.lock();
    if (cancelled || !self) return;
    self->armed_ = steady_time::max();
    if (self->due_ <= steady_clock::now()) {
      self->due_ = steady_time::max();
      self->work_on_timeouts();
    }
    self->arm_timer();
  });
}

void curl_lane::work_on_sockets() {
  std::array<epoll_event, transfers_per_lane> ready{};
  const int count = ::epoll_wait(sockets_.native_handle(), ready.data(), ready.size(), 0);
  for (const auto& socket : std::span{ready}.first(static_cast<std::size_t>(std::max(count, 0)))) {
    // An error or a hang-up has neither bit, and libcurl then looks at the socket itself.
    const int found =
        (socket.events & EPOLLIN ? CURL_CSELECT_IN : 0) | (socket.events & EPOLLOUT ? CURL_CSELECT_OUT : 0);
    int running = 0;
    curl_multi_socket_action(multi_, socket.data.fd, found, &running);
  }
  after_work_(*this);
}

void curl_lane::work_on_timeouts() {
  int running = 0;
  curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
  after_work_(*this);
}

} // namespace holdfast
