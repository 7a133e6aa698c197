#include "app/service/notifications.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <charconv>

#include <boost/asio/steady_timer.hpp>

#include "app/io/files.hpp"
#include "config/paths.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

using std::chrono::microseconds;

constexpr int beats_per_timeout = 4;

/// libsystemd would cost every start more shared libraries, for this one datagram.
class manager_socket {
 public:
  manager_socket() : name_(process_environment("NOTIFY_SOCKET").value_or("")) {
    if (name_.empty()) return;
    if (name_.front() == '@') name_.front() = '\0';
    socket_ = file_descriptor{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    // The manager's queue can be full for a moment, above all while the machine boots.
    const timeval patience{.tv_sec = 5};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  }

  explicit operator bool() const { return !name_.empty(); }

  /// Only the first failure is logged.
  void send(std::string_view message, int flags = 0) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const auto size = offsetof(sockaddr_un, sun_path) + name_.copy(address.sun_path, sizeof address.sun_path);
    if (::sendto(socket_.get(), message.data(), message.size(), flags,
                 reinterpret_cast<const sockaddr*>(&address), size) >= 0)
      return;
    if (!std::exchange(warned_, true))
      log_scope{"gateway"}.warn("{}", file_failure("write to", "NOTIFY_SOCKET").error().message);
  }

 private:
  std::string name_;
  /// Kept open, so that a gateway that is out of descriptors can still report.
  file_descriptor socket_;
  bool warned_{};
};

/// Zero if no watchdog watches this process.
microseconds watchdog_timeout() {
  const auto own_pid = std::to_string(::getpid());
  if (process_environment("WATCHDOG_PID").value_or(own_pid) != own_pid) return {};
  const auto text = process_environment("WATCHDOG_USEC").value_or("");
  std::int64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return microseconds{std::max<std::int64_t>(count, 0)};
}

std::string watchdog_line(microseconds timeout) {
  return watchdog_timeout() > 0us ? fmt::format("\nWATCHDOG_USEC={}", timeout.count()) : "";
}

std::string status_line(const gateway_health& health) {
  if (health.stopping)
    return health.stopping->restart ? "STATUS=Draining to restart" : "STATUS=Draining to stop";
  if (health.storage_fault) return "STATUS=Refusing messages, since nothing can be stored";
  return health.breaker_until ? "STATUS=Serving, with channels held back after crashes" : "STATUS=Serving";
}

class reporter {
 public:
  reporter(gateway_context& gateway, manager_socket manager)
      : gateway_(gateway), manager_(std::move(manager)), pause_(gateway.io) {
    gateway.on_health.add([this](const gateway_health& health) { report(health); });
  }

 private:
  void report(const gateway_health& health) {
    if (std::exchange(ready_, true)) return manager_.send(status_line(health), MSG_DONTWAIT);
    manager_.send("READY=1\n" + status_line(health) + watchdog_line(timeout_));
    if (timeout_ > 0us) beat();
  }

  /// A beat passes through the event loop and the supervisor. It does not wait for a commit: a restart would
  /// not cure a slow or a full disk.
  void beat() {
    gateway_.actors.status(gateway_.on_loop([this](const result<gateway_status>& answer) {
      // With the status, since a full queue may have dropped it.
      if (answer) manager_.send("WATCHDOG=1\n" + status_line(gateway_.health), MSG_DONTWAIT);
      pause_.expires_after(timeout_ / beats_per_timeout);
      pause_.async_wait([this](auto cancelled) {
        if (!cancelled) beat();
      });
    }));
  }

  gateway_context& gateway_;
  manager_socket manager_;
  asio::steady_timer pause_;
  microseconds timeout_ = watchdog_timeout();
  bool ready_{};
};

} // namespace

void report_to_service_manager(gateway_context& gateway) {
  if (manager_socket manager; manager) gateway.keep<reporter>(gateway, std::move(manager));
}

void report_end_to_service_manager(const stop_order& order) {
  manager_socket manager;
  if (!manager) return;
  // Nothing feeds the watchdog until the next program is ready, and sets the usual timeout again.
  manager.send((order.restart ? "RELOADING=1\nSTATUS=Restarting" : "STOPPING=1\nSTATUS=Stopped") +
               watchdog_line(longest_start));
}

} // namespace holdfast
