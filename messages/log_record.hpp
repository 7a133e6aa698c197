// A line of the log, for those who write it out or read it back.
#pragma once

#include <functional>
#include <string>

#include "messages/json.hpp"

namespace holdfast {

struct log_record {
  /// ISO 8601, in UTC.
  std::string time;
  std::string level;
  std::string subsystem;
  /// Both empty if the line is about the whole gateway.
  session_key session;
  run_id run;
  std::string message;
};
BOOST_DESCRIBE_STRUCT(log_record, (), (time, level, subsystem, session, run, message))

/// One line without its end, whatever the record holds.
std::string log_text(const log_record& record);

/// Takes the place of spdlog's default logger, whose level still applies. Calls never overlap, and `time` is
/// left to the writer.
void set_log_writer(std::function<void(log_record)> writer);

} // namespace holdfast
