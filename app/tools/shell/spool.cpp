#include "app/tools/shell/spool.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <charconv>

#include "app/io/child_process.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_spool_file_bytes = 1024 * 1024;
constexpr int input_patience_ms = 2000;

file_descriptor open_folder(const std::filesystem::path& folder) {
  return file_descriptor{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

/// `attach` is `bind` or `connect`. The path goes by way of the descriptor, for it may have only 107 bytes.
template <class Attach>
file_descriptor control_socket_in(int folder, Attach attach) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder,
                   runner::control_socket);
  file_descriptor socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (!socket || attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return file_descriptor{};
  return socket;
}

file_descriptor connect_to_runner(const std::filesystem::path& folder) {
  return control_socket_in(open_folder(folder).get(), ::connect);
}

std::string encode(const shell_job& job) {
  static const std::string_view shell = ::access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  auto fields = fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}", '\0', job.timeout.count(),
                            static_cast<char>(job.input), job.workdir.string(), shell, job.command);
  for (const auto& [name, value] : job.environment) fields += fmt::format("{}={}{}", name, value, '\0');
  return fields;
}

command_state decode(std::string_view record) {
  const auto line_end = record.find('\n');
  if (line_end == std::string_view::npos || line_end < 3 || record[0] != runner::version)
    return command_lost{};
  command_ended ended{.how = static_cast<runner::ending>(record[1]),
                      .output = std::string{record.substr(line_end + 1)}};
  std::from_chars(&record[2], &record[line_end], ended.code);
  return ended;
}

} // namespace

bool send_to_runner(int control, runner::packet kind, std::string_view payload) {
  const auto bytes = std::string{runner::version, static_cast<char>(kind)}.append(payload);
  return ::send(control, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

result<std::optional<runner_packet>> receive_from_runner(int control) {
  std::array<char, 8192> bytes{};
  const auto size = ::recv(control, bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  if (size < 2) return failure(error_code::not_found, "it has ended");
  // The end is learned from the folder, so a packet of another release can be passed over.
  if (bytes[0] != runner::version) return runner_packet{};
  return runner_packet{static_cast<runner::packet>(bytes[1]), {bytes.data() + 2, bytes.data() + size}};
}

result<command_state> spool::look(call_id call) const {
  return inspect(call, nullptr);
}

result<command_state> spool::launch(call_id call, const shell_job& job) const {
  const auto path = folder_of(call);
  if (auto made = make_directories(root_); !made) return command_never_began{made.error().message};
  // The runner syncs it, with its marker.
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    return command_never_began{file_failure("create", path).error().message};
  return inspect(call, &job);
}

result<command_state> spool::inspect(call_id call, const shell_job* to_start) const {
  const auto path = folder_of(call);
  const auto folder = open_folder(path);
  if (!folder && errno == ENOENT) return command_never_began{"it has no spool folder"};
  if (!folder) return file_failure("open", path);

  // The lock comes first: with it, no runner can change what is read next.
  const bool unowned = ::flock(folder.get(), (to_start ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
  if (!unowned && errno != EWOULDBLOCK) return file_failure("lock", path);
  const auto record = read_file(path / runner::result_file, max_spool_file_bytes);
  if (record) return decode(*record);
  if (record.error().code != error_code::not_found) return std::unexpected{record.error()};
  if (!unowned) return command_running{control_socket_in(folder.get(), ::connect)};

  if (::faccessat(folder.get(), runner::start_marker, F_OK, 0) == 0) return command_lost{};
  if (errno != ENOENT) return file_failure("read", path);
  if (!to_start) return command_never_began{"its start could not be recorded; the disk may be full"};
  auto started = start_runner(call, folder.get(), *to_start);
  if (!started) return command_never_began{std::move(started.error().message)};
  return std::move(*started);
}

result<command_running> spool::start_runner(call_id call, int folder, const shell_job& job) const {
  if (std::error_code ignored; !std::filesystem::is_directory(job.workdir, ignored))
    return failure(error_code::not_found,
                   fmt::format("the workdir {} is not a folder", job.workdir.string()));
  ::unlinkat(folder, runner::control_socket, 0);
  const auto listener = control_socket_in(folder, ::bind);
  if (!listener || ::listen(listener.get(), 64) != 0) return file_failure("listen in", folder_of(call));
  // Not as arguments, which anyone can read and a careless `pkill -f` would match.
  const file_descriptor fields{::memfd_create("job", MFD_CLOEXEC)};
  if (!fields || !write_all(fields.get(), encode(job)) || ::lseek(fields.get(), 0, SEEK_SET) != 0)
    return file_failure("start", runner_program_);

  auto control = control_socket_in(folder, ::connect);
  const auto child = spawn_child({.program = runner_program_,
                                  .arguments = {folder_of(call).string()},
                                  .descriptors = {{runner::job_descriptor, fields.get()},
                                                  {runner::folder_descriptor, folder},
                                                  {runner::control_descriptor, listener.get()}}});
  if (!child) return std::unexpected{child.error()};
  return command_running{std::move(control), *child};
}

std::string spool::output_so_far(call_id call) const {
  if (const auto record = read_file(folder_of(call) / runner::result_file, max_spool_file_bytes))
    return record->substr(record->find('\n') + 1);
  return read_file(folder_of(call) / runner::output_file, max_spool_file_bytes).value_or("");
}

result<done> spool::write_input(call_id call, std::string_view bytes, bool last) const {
  if (bytes.size() > runner::max_payload_bytes)
    return failure(error_code::invalid,
                   fmt::format("one write takes at most {} bytes", runner::max_payload_bytes));
  const auto control = connect_to_runner(folder_of(call));
  if (!control ||
      !send_to_runner(control.get(), last ? runner::packet::last_input : runner::packet::input, bytes))
    return failure(error_code::not_found, "it has ended");
  for (pollfd answer{control.get(), POLLIN, 0}; ::poll(&answer, 1, input_patience_ms) != 0;) {
    const auto packet = receive_from_runner(control.get());
    if (!packet) return std::unexpected{packet.error()};
    if (*packet && (*packet)->kind == runner::packet::accepted) return done{};
    if (*packet && (*packet)->kind == runner::packet::refused)
      return failure(error_code::invalid, (*packet)->payload);
  }
  return failure(error_code::unavailable, "its runner has not answered yet, and may still pass the input on");
}

void spool::ask_to_stop(call_id call) const {
  if (const auto control = connect_to_runner(folder_of(call)))
    send_to_runner(control.get(), runner::packet::stop);
}

std::vector<call_id> spool::calls() const {
  std::vector<call_id> found;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{root_, missing}) {
    const auto name = entry.path().filename().string();
    call_id call;
    std::from_chars(name.data(), name.data() + name.size(), call.value);
    if (entry.path() == folder_of(call)) found.push_back(call);
  }
  return found;
}

void spool::remove(call_id call) const {
  std::error_code fault;
  std::filesystem::remove_all(folder_of(call), fault);
  if (fault) log_scope{"tools"}.warn("cannot remove {}: {}", folder_of(call).string(), fault.message());
}

} // namespace holdfast
