#pragma once

#include "config/settings/values.hpp"

namespace holdfast {

struct cron_settings {
  bool enabled = true;
  /// How long the session of an isolated run is kept.
  duration_setting session_retention{24h};
};
BOOST_DESCRIBE_STRUCT(cron_settings, (), (enabled, session_retention))

} // namespace holdfast
