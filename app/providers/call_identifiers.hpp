// Ids and names of earlier tool calls, in a form that the target's server accepts.
#pragma once

#include <string>
#include <string_view>

#include "config/settings/model_profile.hpp"

namespace holdfast {

/// `is_own_id`: the target wrote it. Some servers carry a signature in a long id, and need it back.
bool is_valid_call_id(std::string_view id, call_id_syntax syntax, bool is_own_id);

/// Valid in every syntax, and the same for the same arguments.
std::string derive_call_id(std::string_view id, std::uint64_t salt);

/// Matches `^[a-zA-Z0-9_-]{1,64}$`.
bool is_valid_tool_name(std::string_view name);
std::string sanitize_tool_name(std::string_view name);

} // namespace holdfast
