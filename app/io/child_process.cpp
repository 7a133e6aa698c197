#include "app/io/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include "app/io/files.hpp"
#include "app/programs/runner/process_tree.hpp"
#include "config/settings.hpp"

namespace holdfast {

namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

} // namespace

result<pid_t> spawn_child(const child_plan& plan) {
  const int count = std::max(3, plan.descriptors.empty() ? 0 : plan.descriptors.rbegin()->first + 1);
  // Copies above the child's range, so that placing one cannot overwrite the source of another.
  std::map<int, file_descriptor> sources;
  for (const auto& [theirs, ours] : plan.descriptors)
    if (!sources.emplace(theirs, ::fcntl(ours, F_DUPFD_CLOEXEC, count)).first->second)
      return file_failure("start", plan.program);

  std::vector<std::string> arguments{plan.program.string()};
  arguments.insert(arguments.end(), plan.arguments.begin(), plan.arguments.end());
  std::vector<std::string> variables;
  variables.reserve(plan.environment.size());
  for (const auto& [name, value] : plan.environment) variables.push_back(fmt::format("{}={}", name, value));

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int theirs = 0; theirs < count; ++theirs) {
    if (sources.contains(theirs))
      ::posix_spawn_file_actions_adddup2(&actions, sources.at(theirs).get(), theirs);
    else if (theirs <= STDERR_FILENO)
      ::posix_spawn_file_actions_addopen(&actions, theirs, "/dev/null", O_RDWR, 0);
    else
      ::posix_spawn_file_actions_addclose(&actions, theirs);
  }
  ::posix_spawn_file_actions_addclosefrom_np(&actions, count);
  if (!plan.workdir.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, plan.workdir.c_str());

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int fault = ::posix_spawnp(&child, plan.program.c_str(), &actions, &attributes,
                                   pointers_to(arguments).data(), pointers_to(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  errno = fault;
  if (fault != 0) return file_failure("start", plan.program);
  return child;
}

void reap_on_exit(boost::asio::io_context& io, pid_t child) {
  if (::waitpid(child, nullptr, WNOHANG) != 0) return;
  const auto handle = static_cast<int>(::syscall(SYS_pidfd_open, child, 0));
  if (handle < 0) {
    // Out of descriptors for now.
    const auto pause = std::make_shared<boost::asio::steady_timer>(io, 1s);
    return pause->async_wait([&io, pause, child](auto) { reap_on_exit(io, child); });
  }
  const auto exit = std::make_shared<boost::asio::posix::stream_descriptor>(io, handle);
  exit->async_wait(boost::asio::posix::descriptor_base::wait_read,
                   [exit, child](auto) { ::waitpid(child, nullptr, WNOHANG); });
}

void reap_inherited_children(boost::asio::io_context& io) {
  siginfo_t any{};
  if (::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return;
  for (const auto& [parent, child] : processes_by_parent())
    if (parent == ::getpid()) reap_on_exit(io, child);
}

std::map<std::string, std::string> whole_environment() {
  std::map<std::string, std::string> variables;
  for (char** next = environ; *next; ++next) {
    const std::string_view entry = *next;
    if (const auto equals = entry.find('='); equals != std::string_view::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

std::map<std::string, std::string> child_environment(const settings& config) {
  auto variables = whole_environment();
  std::erase_if(variables, [&](const auto& variable) {
    const std::string& name = variable.first;
    const bool ours = name.starts_with("HOLDFAST_") || name.starts_with("LISTEN_") ||
                      name.starts_with("WATCHDOG_") || name == "NOTIFY_SOCKET";
    return ours || config.reveals_secret(variable.second);
  });
  return variables;
}

std::filesystem::path sibling_program(std::string_view name) {
  static const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return folder / name;
}

} // namespace holdfast
