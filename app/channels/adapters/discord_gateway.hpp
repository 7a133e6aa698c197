#pragma once

#include "app/channels/adapters/adapter.hpp"
#include "app/channels/adapters/provider_api.hpp"

namespace holdfast {

/// Receives over Discord's gateway. It resumes its session where it can, and otherwise reads the history.
std::shared_ptr<receiver> discord_receiver(boost::asio::io_context& io, provider_api api,
                                           start_channel start);

} // namespace holdfast
