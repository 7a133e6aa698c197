#pragma once

#include "config/settings/values.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(log_threshold, trace, debug, info, warn, error, fatal, silent)
/// OpenClaw's names. The first two are the same text here.
BOOST_DEFINE_ENUM_CLASS(log_style, pretty, compact, json)

struct logging_settings {
  log_threshold level = log_threshold::info;
  log_style console_style = log_style::pretty;
};
BOOST_DESCRIBE_STRUCT(logging_settings, (), (level, console_style))

} // namespace holdfast
