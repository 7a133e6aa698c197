// holdfast-tether PROGRAM ARGUMENT...
//
// Runs the program until it exits or the other end of standard input is closed, and then ends all that it has
// started. So an MCP server goes with the gateway even after kill -9, and even if it ignores the end of its
// input.
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "app/programs/runner/process_tree.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

class family {
 public:
  /// Takes no signal mask from here, since the child is already running.
  explicit family(pid_t child) : child_(child) {
    sigset_t exits;
    ::sigemptyset(&exits);
    ::sigaddset(&exits, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &exits, nullptr);
    exits_ = ::signalfd(-1, &exits, SFD_NONBLOCK | SFD_CLOEXEC);
    // Whoever signals us means the server, and we must stay to clean up after it.
    std::signal(SIGTERM, SIG_IGN);
    std::signal(SIGPIPE, SIG_IGN);
  }

  /// Whether it was the gateway that went first.
  bool wait_for_either_end() {
    std::array<pollfd, 2> events{{{STDIN_FILENO, 0, 0}, {exits_, POLLIN, 0}}};
    while (reap() && child_ != 0 && events[0].revents == 0) ::poll(events.data(), events.size(), -1);
    return child_ != 0;
  }

  bool is_gone_within(std::chrono::milliseconds patience) {
    const auto deadline = steady_clock::now() + patience;
    pollfd exit{exits_, POLLIN, 0};
    while (reap()) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
      if (left <= 0ms) return false;
      ::poll(&exit, 1, static_cast<int>(left.count()));
    }
    return true;
  }

 private:
  /// Whether any process is left.
  bool reap() {
    signalfd_siginfo signal{};
    while (::read(exits_, &signal, sizeof signal) > 0) {
    }
    for (int status = 0;;) {
      const pid_t ended = ::waitpid(-1, &status, WNOHANG);
      if (ended <= 0) return ended == 0;
      if (ended != child_) continue;
      child_ = 0;
      if (WIFEXITED(status))
        std::fprintf(stderr, "\n(exit status %d)\n", WEXITSTATUS(status));
      else
        std::fprintf(stderr, "\n(signal %d)\n", WTERMSIG(status));
    }
  }

  pid_t child_;
  int exits_;
};

} // namespace

int main(int count, char** arguments) {
  if (count < 2) return EXIT_FAILURE;
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t child = 0;
  if (const int fault = ::posix_spawnp(&child, arguments[1], nullptr, nullptr, arguments + 1, environ)) {
    std::fprintf(stderr, "cannot start %s: %s\n", arguments[1], std::strerror(fault));
    return EXIT_FAILURE;
  }
  family server{child};
  // The protocol's order: the end of input, then SIGTERM, then SIGKILL.
  if (server.wait_for_either_end() && server.is_gone_within(500ms)) return EXIT_SUCCESS;
  holdfast::signal_descendants(SIGTERM);
  for (auto patience = 2000ms; !server.is_gone_within(patience); patience = 100ms)
    holdfast::signal_descendants(SIGKILL);
}
