#pragma once

#include <string_view>

namespace holdfast {

/// The protocol has no status for a lost task, so it goes out as a failed one with exactly this error.
inline constexpr std::string_view lost_task_error = "lost: nothing shows how it ended";

} // namespace holdfast
