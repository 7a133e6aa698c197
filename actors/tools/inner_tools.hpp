// Tools whose whole effect is a hand-off. The session's rules carry them out, so the tool host never runs
// them.
#pragma once

#include <vector>

#include "messages/tool.hpp"

namespace holdfast {

inline constexpr std::string_view spawn_tool = "sessions_spawn";
inline constexpr std::string_view send_tool = "sessions_send";
inline constexpr std::string_view message_tool = "message";

const std::vector<tool_spec>& inner_tools();

} // namespace holdfast
