#pragma once

#include <string_view>

#include <fmt/format.h>
#include <spdlog/common.h>

#include "messages/ids.hpp"

namespace holdfast {

using log_level = spdlog::level::level_enum;

/// Who writes a line, and about what. Never put a secret or a message's text in a line.
struct log_scope {
  std::string_view subsystem;
  session_key session;
  run_id run;

  void write(log_level level, std::string_view text) const;

  template <class... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const {
    write(log_level::info, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    write(log_level::warn, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) const {
    write(log_level::err, fmt::format(format, std::forward<Args>(args)...));
  }
};

} // namespace holdfast
