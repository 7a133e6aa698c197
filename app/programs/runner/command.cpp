#include "app/programs/runner/command.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace holdfast::runner {

namespace {

/// The descriptors that only the shell needs.
using shell_ends = std::vector<int>;

bool connect_terminal(command& started, posix_spawn_file_actions_t& actions) {
  started.output = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  termios modes{};
  if (started.output < 0 || ::unlockpt(started.output) != 0 || ::tcgetattr(started.output, &modes) != 0)
    return false;
  modes.c_oflag &= ~ONLCR;
  ::tcsetattr(started.output, TCSANOW, &modes);
  const winsize size{.ws_row = 40, .ws_col = 120, .ws_xpixel = 0, .ws_ypixel = 0};
  ::ioctl(started.output, TIOCSWINSZ, &size);
  started.input = ::fcntl(started.output, F_DUPFD_CLOEXEC, 0);
  // Opened by name in the new session, it becomes the controlling terminal.
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, ::ptsname(started.output), O_RDWR, 0);
  ::posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
  return true;
}

bool connect_pipes(command& started, posix_spawn_file_actions_t& actions, shell_ends& ends, input_mode mode) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return false;
  started.output = pipe[0];
  ::posix_spawn_file_actions_adddup2(&actions, ends.emplace_back(pipe[1]), STDOUT_FILENO);
  if (mode == input_mode::none)
    return ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0;
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return false;
  started.input = pipe[1];
  ::posix_spawn_file_actions_adddup2(&actions, ends.emplace_back(pipe[0]), STDIN_FILENO);
  return true;
}

int spawn_shell(job& work, pid_t& shell, const posix_spawn_file_actions_t& actions) {
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  // Not `sigfillset`, which leaves out the two signals that glibc's spawn would then pass on as ignored.
  sigset_t all;
  std::memset(&all, 0xFF, sizeof all);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::string run_option = "-c";
  std::string end_of_options = "--";
  const std::array<char*, 5> arguments{work.shell.data(), run_option.data(), end_of_options.data(),
                                       work.command.data(), nullptr};
  std::vector<char*> environment;
  environment.reserve(work.environment.size() + 1);
  for (auto& variable : work.environment) environment.push_back(variable.data());
  environment.push_back(nullptr);
  const int fault =
      ::posix_spawn(&shell, work.shell.c_str(), &actions, &attributes, arguments.data(), environment.data());
  ::posix_spawnattr_destroy(&attributes);
  return fault;
}

} // namespace

std::optional<job> read_job() {
  std::vector<std::string> fields(1);
  std::array<char, 16 * 1024> buffer{};
  for (ssize_t size = 0; (size = ::read(job_descriptor, buffer.data(), buffer.size())) != 0;) {
    if (size < 0) return std::nullopt;
    for (const char byte : std::string_view{buffer.data(), static_cast<std::size_t>(size)})
      if (byte == '\0')
        fields.emplace_back();
      else
        fields.back() += byte;
  }
  fields.pop_back();
  if (fields.size() < 5) return std::nullopt;
  return job{.timeout = std::chrono::milliseconds{std::strtoll(fields[0].c_str(), nullptr, 10)},
             .input = static_cast<input_mode>(fields[1][0]),
             .workdir = fields[2],
             .shell = fields[3],
             .command = fields[4],
             .environment = {fields.begin() + 5, fields.end()}};
}

std::optional<command> start_command(job& work) {
  if (::chdir(work.workdir.c_str()) != 0) return std::nullopt;
  command started;
  shell_ends ends;
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  const bool connected = work.input == input_mode::terminal
                             ? connect_terminal(started, actions)
                             : connect_pipes(started, actions, ends, work.input);
  int fault = errno;
  if (connected) {
    ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    fault = spawn_shell(work, started.shell, actions);
  }
  ::posix_spawn_file_actions_destroy(&actions);
  for (const int end : ends) ::close(end);
  errno = fault;
  if (!connected || fault != 0) return std::nullopt;
  for (const int ours : {started.output, started.input})
    if (ours >= 0) ::fcntl(ours, F_SETFL, O_NONBLOCK);
  return started;
}

} // namespace holdfast::runner
