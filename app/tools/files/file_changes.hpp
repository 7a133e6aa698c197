// What `write` and `edit` do, told apart by the call's name. Everything here blocks.
#pragma once

#include "app/tools/files/confinement.hpp"
#include "messages/tool.hpp"

namespace holdfast {

/// Changes nothing. The evidence is the file's hash as it is, and as it will be.
result<std::string> evidence_for_change(const file_limits& limits, const call_row& call);

/// Replaces the file in one durable step, and says what was done.
result<std::string> make_change(const file_limits& limits, const call_row& call);

enum class change_progress { not_made, made, unknown };

/// Compares the file with the call's evidence.
change_progress progress_of_change(const file_limits& limits, const call_row& call);

} // namespace holdfast
