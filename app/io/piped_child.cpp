#include "app/io/piped_child.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>

#include "app/io/files.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t remembered_error_bytes = 550;

using local_socket = asio::local::stream_protocol::socket;
using error_status = boost::system::error_code;

/// Returns the child's end. A socket and not a pipe, so that writing to a dead child raises no signal.
file_descriptor connect_to_child(local_socket& ours) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return file_descriptor{};
  ours.assign({}, ends[0]);
  return file_descriptor{ends[1]};
}

} // namespace

struct piped_child::core : std::enable_shared_from_this<core> {
  core(asio::io_context& context, std::size_t max_line, parting parting_way, handlers callbacks)
      : io(context),
        lines(context),
        errors(context),
        max_line_bytes(max_line),
        at_end(parting_way),
        listener(std::move(callbacks)) {}

  void spawn(blocking_pool& pool, child_plan plan) {
    const auto theirs = std::make_shared<std::array<file_descriptor, 2>>(
        std::array{connect_to_child(lines), connect_to_child(errors)});
    plan.descriptors = {{STDIN_FILENO, theirs->front().get()},
                        {STDOUT_FILENO, theirs->front().get()},
                        {STDERR_FILENO, theirs->back().get()}};
    pool.run(
        [plan = std::move(plan), theirs] {
          const auto closed_afterwards = std::move(*theirs);
          return spawn_child(plan);
        },
        [self = shared_from_this()](const result<pid_t>& child) { self->started(child); });
  }

  void started(const result<pid_t>& child) {
    if (!child) return close({error_code::unavailable, child.error().message});
    pid = *child;
    if (abandoned) return part();
    read_lines();
    read_errors();
    write();
  }

  void read_lines() {
    lines.async_read_some(
        asio::buffer(incoming), [self = shared_from_this()](error_status failed, std::size_t size) {
          if (!self->listening) return;
          if (!failed) return self->take({self->incoming.data(), size});
          self->take_errors();
          self->close({error_code::unavailable, std::string{trim(valid_utf8(self->last_errors))}});
        });
  }

  void take(std::string_view bytes) {
    while (listening && !bytes.empty()) {
      const auto part = bytes.substr(0, bytes.find('\n'));
      if (unfinished_line.size() + part.size() > max_line_bytes)
        return close(
            {error_code::invalid, fmt::format("it sent a message of more than {} bytes", max_line_bytes)});
      unfinished_line.append(part);
      if (part.size() == bytes.size()) break;
      bytes.remove_prefix(part.size() + 1);
      listener.on_line(std::exchange(unfinished_line, {}));
    }
    if (listening) read_lines();
  }

  void read_errors() {
    errors.async_wait(local_socket::wait_read, [self = shared_from_this()](error_status failed) {
      if (!failed && self->listening && self->take_errors()) self->read_errors();
    });
  }

  /// Whether more can come.
  bool take_errors() {
    std::array<char, 16 * 1024> bytes; // NOLINT(*-member-init): filled by recv
    const auto size = ::recv(errors.native_handle(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    last_errors.append(bytes.data(), size);
    // Whole lines only, so that a secret is never cut where its owner could not recognize it.
    if (last_errors.size() > remembered_error_bytes)
      last_errors.erase(0, last_errors.find('\n', last_errors.size() - remembered_error_bytes));
    return true;
  }

  void write() {
    if (pid == 0 || !writing.empty() || queued.empty()) return;
    writing = std::exchange(queued, {});
    // A child that no longer reads shows as the end of its output.
    asio::async_write(lines, asio::buffer(writing),
                      [self = shared_from_this()](error_status failed, std::size_t) {
                        self->writing = std::string{};
                        if (!failed && self->listening) self->write();
                      });
  }

  void close(error reason) {
    if (std::exchange(listening, false)) listener.on_closed(std::move(reason));
  }

  void part() {
    listening = false;
    abandoned = true;
    lines = local_socket{io};
    errors = local_socket{io};
    if (pid == 0) return;
    if (at_end == parting::kill) ::kill(pid, SIGKILL);
    reap_on_exit(io, pid);
  }

  asio::io_context& io;
  local_socket lines;
  local_socket errors;
  std::size_t max_line_bytes;
  parting at_end;
  handlers listener;
  pid_t pid{};
  bool listening = true;
  bool abandoned{};
  std::array<char, 16 * 1024> incoming{};
  std::string unfinished_line;
  std::string last_errors;
  std::string queued;
  std::string writing;
};

piped_child::piped_child(asio::io_context& io, blocking_pool& pool, child_plan plan,
                         std::size_t max_line_bytes, parting at_end, handlers listener)
    : core_(std::make_shared<core>(io, max_line_bytes, at_end, std::move(listener))) {
  core_->spawn(pool, std::move(plan));
}

piped_child::~piped_child() {
  core_->part();
}

void piped_child::send(std::string_view line) {
  core_->queued.append(line).push_back('\n');
  core_->write();
}

pid_t piped_child::pid() const {
  return core_->pid;
}

} // namespace holdfast
