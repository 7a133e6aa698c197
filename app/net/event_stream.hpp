// Server-sent events.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

/// The views last until the handler returns.
struct server_event {
  /// Empty if the event has no name.
  std::string_view name;
  std::string_view data;
  /// The last id that the stream has set.
  std::string_view id;
};

/// Takes a stream in pieces that may be cut anywhere. Its source must bound the stream's size.
class event_stream_parser {
 public:
  using handler = std::function<void(const server_event&)>;

  /// Calls `on_event` for each event that `bytes` completes.
  void feed(std::string_view bytes, const handler& on_event);

  /// For a server that closes the stream without the blank line after its last event.
  void finish(const handler& on_event) { feed("\n\n\n", on_event); }

  /// The reconnection delay from the stream's last valid `retry` field.
  std::optional<std::chrono::milliseconds> get_retry_delay() const { return retry_delay_; }

 private:
  void take_line(std::string_view line, const handler& on_event);

  std::string unfinished_line_;
  std::string name_;
  std::string data_;
  std::string id_;
  std::optional<std::chrono::milliseconds> retry_delay_;
  bool after_carriage_return_{};
  bool started_{};
};

} // namespace holdfast
