// What a gateway tells systemd, in the protocol of sd_notify(3). Without NOTIFY_SOCKET these do nothing.
#pragma once

#include "app/gateway/context.hpp"

namespace holdfast {

/// A start can back up and migrate a large database.
inline constexpr duration longest_start = 1h;

/// Reports readiness and drains, and feeds the watchdog. Call it before the gateway runs.
void report_to_service_manager(gateway_context& gateway);

/// The gateway has stopped, and the process now exits or executes itself again.
void report_end_to_service_manager(const stop_order& order);

} // namespace holdfast
