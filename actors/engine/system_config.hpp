#pragma once

#include <caf/actor_system_config.hpp>

#include "actors/runtime.hpp"

namespace holdfast {

/// Never parsed, or CAF would read a file from the working directory.
struct system_config : caf::actor_system_config {
  explicit system_config(scheduling mode) {
    // Work stealing polls, which costs CPU while idle. Rules are quick, and a second worker adds only
    // wake-ups.
    set("scheduler.policy", mode == scheduling::threads ? caf::atom("sharing") : caf::atom("testing"));
    set("scheduler.max-threads", 1);
    set("logger.inline-output", true);
  }
};

} // namespace holdfast
