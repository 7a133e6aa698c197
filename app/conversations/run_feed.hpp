#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include <boost/asio/steady_timer.hpp>

#include "app/gateway/context.hpp"

namespace holdfast {

/// A delta carries all the text so far, so one goes out only when the text has grown by a good part, or at a
/// bounded rate of bytes. That keeps the traffic of a long answer linear.
bool is_delta_due(std::size_t text_bytes, std::size_t unsent_bytes, duration since_last);

/// Turns what runs do into `chat`, `agent` and `sessions.changed` events.
class run_feed {
 public:
  explicit run_feed(gateway_context& gateway);

  /// What a run has streamed. Null if it is not running in this process.
  const std::string* text_of(const run_id& run) const;

 private:
  struct live_run {
    run_ref of;
    std::string text;
    /// How much of `text` has gone out.
    std::size_t sent{};
    /// Whether clients have been sent any text, and whether they must now discard it.
    bool shown{};
    bool replaced{};
    steady_time last_delta;
    std::int64_t sequence{};
  };

  live_run& track(const run_ref& of);
  static void start_over(live_run& run);
  void on(const run_started& event);
  void on(const run_text& event);
  void on(const tool_event& event);
  void on(const run_ended& event);
  void on(const session_changed& event);
  void on(const auto& /*event*/) {}

  void schedule_deltas();
  void send_delta(live_run& run, bool to_chat = true);
  void send_chat(live_run& run, std::string_view state, json::object payload);
  void send_agent(live_run& run, topic about, std::string_view stream, json::object data);
  void send_phase(live_run& run, std::string_view phase, json::object details);

  gateway_context& gateway_;
  std::unordered_map<run_id, live_run> runs_;
  /// Those with text that has not gone out.
  std::unordered_set<live_run*> behind_;
  asio::steady_timer timer_;
  bool timer_set_ = false;
};

/// Whether the run ended with a notice in place of an answer.
bool is_failure(turn_outcome outcome);

} // namespace holdfast
