// Who may speak to the agent, as whom, and in which session. Pure.
#pragma once

#include "app/channels/pairing.hpp"
#include "app/channels/registration.hpp"
#include "config/settings.hpp"

namespace holdfast {

enum class access_verdict { admit, offer_pairing, ignore };

access_verdict judge_access(const channel_registration& channel, const pairing_book& pairings,
                            const inbound_message& message);

/// The one or more people that the config makes owners on this channel. Nothing if it leaves that open, so
/// that the first person to be paired becomes the owner.
std::optional<std::vector<std::string>> configured_owners(const channel_registration& channel,
                                                          const settings& config);

bool is_owner(const channel_registration& channel, const settings& config, const pairing_book& pairings,
              const std::string& sender);

result<session_key> session_for(const channel_registration& channel, const settings& config,
                                const inbound_message& message);

/// Whether both are sessions of people in the same group and thread.
bool in_same_room(const session_key& one, const session_key& other);

} // namespace holdfast
