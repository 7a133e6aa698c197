// A child process that talks in lines on its standard input and output. Use it on the Asio thread.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "app/io/blocking_pool.hpp"
#include "app/io/child_process.hpp"

namespace holdfast {

class piped_child {
 public:
  /// Neither runs inside a method, and both may destroy the child.
  struct handlers {
    std::function<void(std::string_view)> on_line;
    /// The last call. `invalid` if a line was too long; otherwise the message is the end of the child's
    /// standard error, or why it did not start.
    std::function<void(error)> on_closed;
  };

  enum class parting { hang_up, kill };

  piped_child(asio::io_context& io, blocking_pool& pool, child_plan plan, std::size_t max_line_bytes,
              parting at_end, handlers listener);
  piped_child(const piped_child&) = delete;
  piped_child& operator=(const piped_child&) = delete;
  /// No handler runs afterwards.
  ~piped_child();

  void send(std::string_view line);

  /// Zero until it has started. The number stays its own for as long as this object lives.
  pid_t pid() const;

 private:
  struct core;
  std::shared_ptr<core> core_;
};

} // namespace holdfast
