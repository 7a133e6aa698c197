#include "app/io/child_output.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "app/io/files.hpp"
#include "messages/duration_text.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

std::string contents_of(const file_descriptor& memory, std::size_t max_output_bytes) {
  return valid_utf8(read_file(fmt::format("/proc/self/fd/{}", memory.get()), max_output_bytes).value_or(""));
}

/// Says how the child failed, if it did.
std::optional<std::string> await_exit(pid_t child, duration patience) {
  const file_descriptor handle{static_cast<int>(::syscall(SYS_pidfd_open, child, 0))};
  pollfd exit{.fd = handle.get(), .events = POLLIN};
  int ready = 0;
  do ready = ::poll(&exit, 1, static_cast<int>(patience.count()));
  while (ready < 0 && errno == EINTR);
  if (ready <= 0) ::kill(-child, SIGKILL);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (ready <= 0) return "it did not finish within " + duration_text(patience);
  if (WIFSIGNALED(status)) return fmt::format("it was ended by signal {}", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return fmt::format("it exited with status {}", WEXITSTATUS(status));
  return std::nullopt;
}

} // namespace

result<std::string> output_of(child_plan plan, duration patience, std::size_t max_output_bytes) {
  const file_descriptor output{::memfd_create("output", MFD_CLOEXEC)};
  const file_descriptor errors{::memfd_create("errors", MFD_CLOEXEC)};
  plan.descriptors[STDOUT_FILENO] = output.get();
  plan.descriptors[STDERR_FILENO] = errors.get();
  const auto child = spawn_child(plan);
  if (!child) return std::unexpected{child.error()};
  const auto fault = await_exit(*child, patience);
  if (!fault) return contents_of(output, max_output_bytes);
  const auto words = contents_of(errors, max_output_bytes);
  return failure(error_code::invalid,
                 *fault + (words.empty() ? "" : fmt::format(": {}", last_bytes(trim(words), 500))));
}

} // namespace holdfast
