#pragma once

#include "messages/json.hpp"

namespace holdfast {

/// What one import did. The counts are of what was new.
struct import_report {
  bool config{};
  int files{};
  int jobs{};
  int conversations{};
  /// Each says what, and why.
  std::vector<std::string> left_behind;

  template <class... Arguments>
  void leave(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    left_behind.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
};
BOOST_DESCRIBE_STRUCT(import_report, (), (config, files, jobs, conversations, left_behind))

} // namespace holdfast
