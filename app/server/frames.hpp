// The text of the protocol's frames, and what can be learnt from one that cannot be read whole.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/json.hpp"

namespace holdfast {

/// A response's frame from "ok" on. `payload` is JSON.
std::string answer_tail(const std::string& payload);
std::string refusal_tail(const error& fault, json::object details = {});

/// An event's frame up to its `seq`, which differs between connections.
std::string event_head(std::string_view event, const json::value& payload);

/// The request's id as JSON, if it stands among the first members. Then its sender can be told of a refusal.
std::optional<std::string> leading_id(std::string_view start_of_frame);

} // namespace holdfast
