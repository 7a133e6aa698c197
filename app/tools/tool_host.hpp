#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/asio/io_context.hpp>

#include "app/tools/tool.hpp"

namespace holdfast {

/// What surrounds every call. Each must answer once, from any thread.
struct tool_hooks {
  /// Runs at `prepare`, which every call gets while `policy::tool_hook` is set. A text refuses the call.
  std::function<void(const call_row&, sink<std::optional<std::string>> refusal)> before;
  /// May change the result of a call that the host ran.
  std::function<void(const call_row&, tool_finished, sink<tool_finished> pass_on)> after;
};

/// Carries out `tool_request`s. Use it on the Asio thread, or before that runs.
class tool_host {
 public:
  explicit tool_host(boost::asio::io_context& io);
  tool_host(const tool_host&) = delete;
  tool_host& operator=(const tool_host&) = delete;
  /// Calls under way are never reported, as after a crash.
  ~tool_host();

  /// For `edge::tools`. Safe on any thread.
  sink<tool_request> requests() const;

  /// Replaces all tools of `source`, such as "files" or "mcp:github"; none removes them. Calls under way go
  /// on. A tool whose handler another source has is left out, with a warning.
  void offer(const std::string& source, std::vector<tool> tools);

  /// Every tool, the inner ones included, in order of name.
  tool_list catalog() const;
  /// `listener` runs after each `offer`.
  void on_catalog_change(std::function<void()> listener);

  void set_hooks(tool_hooks hooks);

  struct core;

 private:
  std::shared_ptr<core> core_;
};

} // namespace holdfast
