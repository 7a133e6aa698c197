#pragma once

#include <string>

#include "messages/tool.hpp"

namespace holdfast {

/// Markdown with the id of a pending approval, what it would allow, and the commands that resolve it.
std::string format_approval_notice(const call_row& call);

} // namespace holdfast
