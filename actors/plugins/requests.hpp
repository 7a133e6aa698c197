// What the gateway does for a plugin that asks.
#pragma once

#include "actors/runtime.hpp"
#include "messages/plugin_calls.hpp"

namespace holdfast {

/// All of it outlives the plugin host.
struct plugin_surroundings {
  const runtime& actors;
  const latest<policy>& rules;
  prometheus::Registry& metrics;
  /// Answers with the end of a run, past or future, or of the run that it was merged into. It must not block.
  sink<gateway_ask<await_turn>> await_run;
  scheduling mode = scheduling::threads;
};

void carry_out(const plugin_surroundings& around, const std::string& plugin, gateway_ask<submit_turn> asked);
void carry_out(const plugin_surroundings& around, const std::string& plugin, gateway_ask<await_turn> asked);
void carry_out(const plugin_surroundings& around, const std::string& plugin, gateway_ask<abort_turn> asked);

} // namespace holdfast
