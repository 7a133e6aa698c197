#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include "app/io/blocking_pool.hpp"
#include "app/tools/shell/spool.hpp"

namespace holdfast {

/// What running a command takes. It outlives every call.
struct shell_host {
  asio::io_context& io;
  blocking_pool& pool;
  spool folders;
};

/// Waits on the Asio thread for one command to end, and keeps itself alive until then.
class command_follower : public std::enable_shared_from_this<command_follower> {
 public:
  /// Only `ended` is required.
  struct handlers {
    /// Once, when a runner is known to have the command.
    std::function<void(command_follower&)> running;
    std::function<void(command_follower&, const runner_packet&)> told;
    /// Never with `command_running`.
    std::function<void(const command_state&)> ended;
  };

  /// With a `job`, starts the command if it never began.
  static std::shared_ptr<command_follower> follow(const shell_host& host, call_id call,
                                                  std::optional<shell_job> job, handlers on);

  command_follower(const shell_host& host, call_id call, std::optional<shell_job> job, handlers on);

  /// Ends the command's process tree. `ended` follows.
  void stop_command();
  /// Leaves the command running. No handler is called any more.
  void leave();
  /// Leaves after `patience` and calls `then`, unless the command ends first.
  void leave_after(duration patience, std::function<void()> then);

 private:
  void look();
  void take(result<command_state> state);
  void look_again_after(duration pause);
  void listen();
  void read_packets();

  const shell_host& host_;
  call_id call_;
  std::optional<shell_job> job_;
  handlers on_;
  asio::posix::stream_descriptor control_;
  asio::steady_timer retry_;
  asio::steady_timer patience_;
  int failed_looks_{};
  bool stopping_{};
  bool left_{};
};

} // namespace holdfast
