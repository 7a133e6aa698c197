#include "app/programs/script/gateway_link.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <thread>

namespace holdfast {

namespace {

/// A negative timeout is none. A hang-up counts whatever the events.
bool wait_for_input(short events, int timeout_ms) {
  pollfd input{STDIN_FILENO, events, 0};
  return ::poll(&input, 1, timeout_ms) > 0;
}

int milliseconds_until(gateway_link::deadline until) {
  if (!until) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*until - std::chrono::steady_clock::now());
  return static_cast<int>(std::max<std::int64_t>(left.count(), 0));
}

} // namespace

gateway_link::gateway_link() {
  // On a thread of its own, since a script may never give the main one back.
  std::thread{[] {
    while (!wait_for_input(0, -1)) {
    }
    ::_exit(EXIT_SUCCESS);
  }}.detach();
}

void gateway_link::send(worker_message kind, json::object fields) {
  fields["kind"] = boost::describe::enum_to_string(kind, "");
  const auto line = json::serialize(fields) + '\n';
  if (std::fwrite(line.data(), 1, line.size(), stdout) != line.size() || std::fflush(stdout) != 0)
    ::_exit(EXIT_FAILURE);
}

std::optional<json::object> gateway_link::receive(deadline until) {
  auto end = unread_.find('\n');
  while (end == std::string::npos) {
    if (!wait_for_input(POLLIN, milliseconds_until(until))) {
      if (milliseconds_until(until) == 0) return std::nullopt;
      continue;
    }
    std::array<char, 64 * 1024> bytes; // NOLINT(*-member-init): filled by read
    const auto size = ::read(STDIN_FILENO, bytes.data(), bytes.size());
    if (size <= 0) ::_exit(EXIT_SUCCESS);
    const auto searched = unread_.size();
    end = unread_.append(bytes.data(), size).find('\n', searched);
  }
  auto message = json::parse(std::string_view{unread_}.substr(0, end));
  unread_.erase(0, end + 1);
  return std::move(message.as_object());
}

} // namespace holdfast
