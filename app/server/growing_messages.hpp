#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "messages/json.hpp"

namespace holdfast {

/// OpenClaw's ACP bridge passes on whatever a message has beyond the length of the one before, and shows no
/// error's text. So for it, a run's messages only grow: text that replaces other text follows it instead.
class growing_messages {
 public:
  /// The `chat` events to send in place of this one.
  std::vector<json::object> adapt(json::object event);

 private:
  struct run_so_far {
    std::string earlier;
    std::string current;
  };
  std::unordered_map<std::string, run_so_far> runs_;
};

} // namespace holdfast
