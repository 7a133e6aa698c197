#pragma once

#include <span>
#include <vector>

#include "messages/transcript.hpp"

namespace holdfast {

/// Marks the entries that `request_record::rejected_from_position` covers, for the answer at `answer_index`.
/// The message that this answer responds to is never marked: without it, no answer is right.
void mark_withheld_entries(std::span<const shared_entry> context, std::size_t answer_index,
                           std::int64_t from_position, std::vector<bool>& withheld_entries);

} // namespace holdfast
