#include "app/restarts/handover.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "app/restarts/installed_program.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

constexpr const char* variable = "HOLDFAST_HANDOVER";

/// The next release reads this too, so members may only be added.
struct handover_note {
  int pid{};
  int lock = -1;
  int listener = -1;
  /// The config holds secrets, so it travels in a file in memory and not in the environment.
  int config = -1;
  std::string program;
};
BOOST_DESCRIBE_STRUCT(handover_note, (), (pid, lock, listener, config, program))

} // namespace

std::optional<handover> receive_handover() {
  const char* text = std::getenv(variable);
  if (!text) return std::nullopt;
  const auto note = parse_json(text).and_then(from_json<handover_note>);
  ::unsetenv(variable);
  if (!note || note->pid != ::getpid()) return std::nullopt;
  ::fcntl(note->listener, F_SETFD, FD_CLOEXEC);
  const file_descriptor config{note->config};
  const std::filesystem::path program = note->program;
  // A program that was executed through /proc would be listed as "exe".
  ::prctl(PR_SET_NAME, program.filename().c_str());
  return handover{gateway_seat{instance_lock{note->lock}, file_descriptor{note->listener}}, program,
                  read_file(fmt::format("/proc/self/fd/{}", config.get())).value_or("")};
}

error execute_again(const handover& next, const std::filesystem::path& executable) {
  const file_descriptor config{::memfd_create("config", 0)};
  if (!config || !write_all(config.get(), next.config_text))
    return file_failure("hand over to", executable).error();
  auto command_line = read_file("/proc/self/cmdline");
  if (!command_line) return command_line.error();
  std::vector<char*> arguments;
  for (std::size_t start = 0; start < command_line->size(); start += std::strlen(arguments.back()) + 1)
    arguments.push_back(&(*command_line)[start]);
  arguments.push_back(nullptr);

  const handover_note note{::getpid(), next.seat.lock.descriptor(), next.seat.listener.get(), config.get(),
                           next.program.string()};
  ::setenv(variable, json::serialize(to_json(note)).c_str(), 1);
  for (const int kept : {note.lock, note.listener}) ::fcntl(kept, F_SETFD, 0);
  ::execv(executable.c_str(), arguments.data());
  log_scope{"update"}.error("{}", file_failure("execute", executable).error().message);
  ::execv(running_program, arguments.data());
  return file_failure("execute", running_program).error();
}

} // namespace holdfast
