// For requests that read, decide and then commit: those about one thing run one at a time, in order, so that
// none decides on what another is changing. Asio thread only.
#pragma once

#include <deque>
#include <map>

#include "app/gateway/context.hpp"

namespace holdfast {

class request_lines {
 public:
  explicit request_lines(const gateway_context& gateway) : gateway_(gateway) {}

  /// The next request about `subject` begins when this one has dropped its hold.
  void join(const std::string& subject, std::function<void(request_hold)> request);

 private:
  void begin_first(const std::string& subject);

  const gateway_context& gateway_;
  std::map<std::string, std::deque<std::function<void(request_hold)>>> lines_;
};

} // namespace holdfast
