// Runs one shell command at most once, and keeps its outcome for whichever gateway comes to ask.
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "app/programs/runner/spool_files.hpp"
#include "app/programs/runner/supervision.hpp"

namespace {

using namespace holdfast::runner;

bool started_by_gateway() {
  int listening = 0;
  socklen_t size = sizeof listening;
  return ::getsockopt(control_descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 &&
         listening != 0;
}

int watch_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, signal);
  const int descriptor = ::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
  // Blocked and not ignored, since the command would inherit that.
  ::sigaddset(&signals, SIGPIPE);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  return descriptor;
}

} // namespace

int main() {
  if (!started_by_gateway()) {
    std::fputs("holdfast-runner is started by the gateway, once for each shell command.\n", stderr);
    return 2;
  }
  const int signals = watch_signals();
  auto work = read_job();
  if (signals < 0 || !work || ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || !claim_start()) return 1;

  const auto started = start_command(*work);
  if (!started) {
    const int fault = errno;
    return save_result(ending::not_started, fault, std::strerror(fault)) ? 0 : 1;
  }
  supervise(*work, *started, signals);
}
