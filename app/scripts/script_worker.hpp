// The gateway's side of one script: its process, and the limits that it is held to.
#pragma once

#include <boost/asio/steady_timer.hpp>

#include "app/io/piped_child.hpp"
#include "config/settings/tools.hpp"
#include "messages/script.hpp"

namespace holdfast {

/// Destroying it kills the process, with no report. Use it on the Asio thread.
class script_worker {
 public:
  /// `on_end` follows the last report, and must destroy the worker.
  script_worker(asio::io_context& io, blocking_pool& pool, run_script order, script_limits limits,
                std::function<void()> on_end);

  void answer(const answer_script& answer);
  void resume(sink<script_report> report);

 private:
  void take(std::string_view line);
  void take_output(std::string_view text);
  void complete(std::string value);
  void fail(script_fault fault, std::string error);
  void fail_for_output();
  void stop(script_status status, std::string text = {}, script_fault fault = {});

  void start_clock();
  void stop_clock();
  void watch();
  void check_limits();

  script_id id_;
  sink<script_report> report_;
  script_limits limits_;
  std::function<void()> on_end_;
  piped_child process_;
  /// Shared, so that a tick that was already due can tell that the worker has gone.
  std::shared_ptr<asio::steady_timer> watchdog_;
  bool watching_{};

  // Since the script last started or resumed.
  std::string output_;
  std::chrono::steady_clock::duration time_used_{};
  std::optional<steady_time> busy_since_;
};

} // namespace holdfast
