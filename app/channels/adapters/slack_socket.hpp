#pragma once

#include "app/channels/adapters/adapter.hpp"
#include "app/channels/adapters/provider_api.hpp"

namespace holdfast {

/// Receives in Socket Mode, and reads the history after each connection, since Slack replays little.
/// `bot` has the bot token, and `app` the app-level one.
std::shared_ptr<receiver> slack_receiver(boost::asio::io_context& io, provider_api bot, provider_api app,
                                         start_channel start);

} // namespace holdfast
