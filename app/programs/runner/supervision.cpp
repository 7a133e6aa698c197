#include "app/programs/runner/supervision.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "app/programs/runner/output_filter.hpp"
#include "app/programs/runner/process_tree.hpp"
#include "app/programs/runner/spool_files.hpp"

namespace holdfast::runner {

namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr auto never = clock::time_point::max();
constexpr auto report_interval = 100ms;
constexpr std::size_t max_report_bytes = 4096;
constexpr std::size_t max_waiting_input = 1024 * 1024;
constexpr auto time_to_clean_up = 2s;
constexpr auto kill_interval = 50ms;
/// A process of another user, or one stuck in the kernel, cannot be ended.
constexpr auto time_to_die = 10s;
/// Lets the stragglers of an ordinary command finish before they count as a daemon.
constexpr auto time_to_detach = 300ms;

void send_packet(int client, packet kind, std::string_view payload = {}) {
  const auto bytes = std::string{version, static_cast<char>(kind)}.append(payload);
  // A client that does not read misses live output, and delays nothing.
  ::send(client, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void close_once(int& descriptor) {
  if (descriptor >= 0) ::close(std::exchange(descriptor, -1));
}

class supervisor {
 public:
  supervisor(const job& work, command started, int signals)
      : command_(started), terminal_(work.input == input_mode::terminal), signals_(signals) {
    if (work.timeout > 0ms) timeout_at_ = clock::now() + work.timeout;
  }

  void run() {
    while (!finished_) {
      serve_events();
      serve_timers();
    }
    // No more than a pipe holds, in case a stranger has its other end.
    for (int reads = 0; reads < 256 && read_output();) ++reads;
    output_.append(filter_.flush_pending_bytes());
    // A signal to the runner is a machine shutting down: the command was cut off, and has no outcome.
    if (interrupted_) return save_output(output_.text());

    const bool signalled = WIFSIGNALED(status_.value_or(0));
    const auto how = ended_early_.value_or(signalled ? ending::signalled : ending::exited);
    const int code = signalled ? WTERMSIG(*status_) : WEXITSTATUS(status_.value_or(0));
    // On a full disk the result waits here, unless nobody wants it any more.
    while (!save_result(how, code, output_.text()) && errno != ENOENT && !stop_asked_ && !interrupted_) {
      timeout_at_ = kill_at_ = detach_at_ = never;
      report_at_ = clock::now() + 1s;
      serve_events();
    }
    for (int& client : clients_) close_once(client);
    ::fsync(folder_descriptor);
  }

 private:
  int milliseconds_to_wait() const {
    const auto next = std::min({timeout_at_, kill_at_, report_at_, detach_at_});
    if (next == never) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(next - clock::now());
    return static_cast<int>(std::clamp<std::chrono::milliseconds>(left, 0ms, 24h).count());
  }

  void serve_events() {
    std::vector<pollfd> watched{{command_.output, POLLIN, 0},
                                {input_.empty() ? -1 : command_.input, POLLOUT, 0},
                                {signals_, POLLIN, 0},
                                {control_descriptor, POLLIN, 0}};
    const auto first_client = watched.size();
    for (const int client : clients_) watched.push_back({client, POLLIN, 0});
    if (::poll(watched.data(), watched.size(), milliseconds_to_wait()) <= 0) return;

    if (watched[0].revents != 0) read_output();
    if (watched[1].revents != 0) write_input();
    if (watched[2].revents != 0) take_signal();
    for (std::size_t index = 0; index < clients_.size(); ++index)
      if (watched[first_client + index].revents != 0) serve_client(clients_[index]);
    std::erase(clients_, -1);
    if (watched[3].revents != 0) accept_client();
  }

  void serve_timers() {
    const auto now = clock::now();
    if (finished_) return;
    if (now >= timeout_at_) end_early(ending::timed_out);
    if (now >= kill_at_) {
      signal_descendants(SIGKILL);
      kill_at_ = now + kill_interval;
      finished_ = now >= give_up_at_;
    }
    if (status_ && command_.output < 0 && !detached_ && detach_at_ == never)
      detach_at_ = now + time_to_detach;
    if (now >= report_at_) {
      report_at_ = never;
      save_output(output_.text());
      for (const int client : clients_) send_packet(client, packet::output, unreported_);
      unreported_.clear();
    }
    if (now >= detach_at_) {
      detach_at_ = never;
      detached_ = true;
      for (const int client : clients_) tell_if_detached(client);
    }
  }

  void tell_if_detached(int client) const {
    if (!detached_ || ended_early_) return;
    const int code = WIFSIGNALED(*status_) ? 128 + WTERMSIG(*status_) : WEXITSTATUS(*status_);
    send_packet(client, packet::detached, std::to_string(code));
  }

  bool read_output() {
    if (command_.output < 0) return false;
    const auto size = ::read(command_.output, buffer_.data(), buffer_.size());
    if (size <= 0) {
      if (size == 0 || errno != EAGAIN) close_once(command_.output);
      return false;
    }
    const auto bytes = filter_.filter_chunk({buffer_.data(), static_cast<std::size_t>(size)});
    output_.append(bytes);
    unreported_.append(remove_incomplete_suffix(bytes.substr(0, max_report_bytes - unreported_.size())));
    if (report_at_ == never) report_at_ = clock::now() + report_interval;
    return true;
  }

  void write_input() {
    const auto size = input_.empty() ? 0 : ::write(command_.input, input_.data(), input_.size());
    if (size > 0) input_.erase(0, static_cast<std::size_t>(size));
    // A terminal that has been hung up stays ready for ever, and takes nothing.
    const bool broken = size < 0 && (errno != EAGAIN || (terminal_ && command_.output < 0));
    if (broken) input_.clear();
    if (broken || (input_ends_ && input_.empty())) close_once(command_.input);
  }

  void take_signal() {
    signalfd_siginfo signal{};
    if (::read(signals_, &signal, sizeof signal) <= 0) return;
    if (signal.ssi_signo != SIGCHLD) {
      interrupted_ = true;
      return end_early(ending::stopped);
    }
    int status = 0;
    pid_t child = 0;
    while ((child = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0)
      if (child == command_.shell && !status_) status_ = status;
    if (child < 0) finished_ = true;
  }

  void accept_client() {
    const int client = ::accept4(control_descriptor, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (client >= 0) tell_if_detached(clients_.emplace_back(client));
  }

  void serve_client(int& client) {
    const auto size = ::recv(client, buffer_.data(), buffer_.size(), 0);
    // A client that left with live output unread causes a reset, which comes before its last packet.
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET)) return;
    if (size < 2) return close_once(client);
    if (buffer_[0] != version)
      return send_packet(client, packet::refused, "its runner is of another release");
    const auto kind = static_cast<packet>(buffer_[1]);
    if (kind == packet::stop) {
      stop_asked_ = true;
      return end_early(ending::stopped);
    }
    if (kind != packet::input && kind != packet::last_input)
      return send_packet(client, packet::refused, "its runner does not know that request");
    if (command_.input < 0 || input_ends_) return send_packet(client, packet::refused, "its input is closed");
    if (input_.size() > max_waiting_input)
      return send_packet(client, packet::refused, "it is not reading its input");
    input_.append(buffer_, 2, static_cast<std::size_t>(size) - 2);
    if (kind == packet::last_input && terminal_) input_ += '\x04';
    input_ends_ = kind == packet::last_input && !terminal_;
    write_input();
    send_packet(client, packet::accepted);
  }

  void end_early(ending why) {
    timeout_at_ = never;
    if (ended_early_ || finished_) return;
    ended_early_ = why;
    signal_descendants(SIGTERM);
    kill_at_ = clock::now() + time_to_clean_up;
    give_up_at_ = kill_at_ + time_to_die;
  }

  command command_;
  bool terminal_;
  int signals_;
  std::vector<int> clients_;
  std::string buffer_ = std::string(max_payload_bytes + 2, '\0');

  output_filter filter_;
  kept_output output_;
  std::string unreported_;
  std::string input_;
  bool input_ends_{};

  /// The shell's, once it has exited.
  std::optional<int> status_;
  std::optional<ending> ended_early_;
  bool detached_{};
  bool stop_asked_{};
  bool interrupted_{};
  bool finished_{};

  clock::time_point timeout_at_ = never;
  clock::time_point kill_at_ = never;
  clock::time_point give_up_at_ = never;
  clock::time_point report_at_ = never;
  clock::time_point detach_at_ = never;
};

} // namespace

void supervise(const job& work, command started, int signals) {
  supervisor{work, started, signals}.run();
}

} // namespace holdfast::runner
