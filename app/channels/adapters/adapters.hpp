// The built-in channels. Each leaves the registration's name and settings to its caller.
#pragma once

#include "app/channels/registration.hpp"
#include "app/gateway/context.hpp"

namespace holdfast {

channel_registration telegram_channel(gateway_context& gateway, const channel_settings& settings);
channel_registration discord_channel(gateway_context& gateway, const channel_settings& settings);
channel_registration slack_channel(gateway_context& gateway, const channel_settings& settings);
/// Also adds its route.
channel_registration webhook_channel(gateway_context& gateway, const channel_settings& settings);

} // namespace holdfast
