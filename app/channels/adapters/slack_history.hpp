// Slack's conversations, as its Web API pages through them.
#pragma once

#include <string>

#include "app/channels/adapters/provider_api.hpp"

namespace holdfast {

/// A message's `ts`, in microseconds.
std::int64_t slack_position(std::string_view ts);
std::int64_t slack_position_at(wall_time time);

using slack_items = std::expected<json::array, api_answer>;

/// Joins the lists under `key` in the first pages of a GET. `path` has a query already.
void read_slack_list(const provider_api& api, const std::string& path, const std::string& key,
                     sink<slack_items> then);

/// The messages after a position, with their metadata: a thread's, or else the conversation's top level.
void read_slack_history(const provider_api& api, const chat_route& place, std::int64_t after,
                        sink<slack_items> then);

} // namespace holdfast
