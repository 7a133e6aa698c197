#include "app/channels/adapters/adapters.hpp"
#include "app/channels/hub.hpp"
#include "config/resolve.hpp"

namespace holdfast {

namespace {

/// Its replies stay queued, and its status says what is missing.
sink<channel_request> staying_down(std::string reason) {
  return [reason = std::move(reason)](const channel_request& request) {
    if (const auto* start = std::get_if<start_channel>(&request))
      start->report(link_changed{link_state::down, reason});
  };
}

} // namespace

void install_channels(gateway_context& gateway) {
  auto& hub = gateway.keep<channel_hub>(gateway);
  const auto config = gateway.config.get();
  const auto add = [&](const std::string& name, const std::optional<channel_settings>& settings, auto make) {
    if (!settings || !settings->enabled) return;
    const auto missing = missing_channel_key(name, *settings);
    auto channel =
        missing ? channel_registration{.adapter = staying_down(*missing)} : make(gateway, *settings);
    channel.name = name;
    channel.settings = *settings;
    hub.add(std::move(channel)).value();
  };
  add("telegram", config->channels.telegram, telegram_channel);
  add("discord", config->channels.discord, discord_channel);
  add("slack", config->channels.slack, slack_channel);
  add("webhook", config->channels.webhook, webhook_channel);
}

} // namespace holdfast
