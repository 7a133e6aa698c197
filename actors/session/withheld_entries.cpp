#include "actors/session/withheld_entries.hpp"

#include "actors/session/moves.hpp"

namespace holdfast {

void mark_withheld_entries(std::span<const shared_entry> context, std::size_t answer_index,
                           std::int64_t from_position, std::vector<bool>& withheld_entries) {
  withheld_entries.resize(context.size());
  bool is_same_turn = true;
  for (auto index = answer_index; index-- > 0;) {
    const auto& item = *context[index];
    // A summary has a later position than the entries that follow it.
    if (item.source == provenance::summary ? from_position > 0 : item.position < from_position) break;
    is_same_turn = is_same_turn && (item.role != speaker::assistant || calls_tools(item));
    const bool is_request =
        is_same_turn && (item.source == provenance::input || item.source == provenance::announcement);
    if (!is_request && item.source != provenance::guidance) withheld_entries[index] = true;
  }
}

} // namespace holdfast
