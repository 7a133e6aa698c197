#include "persistence/queries/step_texts.hpp"

#include <algorithm>
#include <ranges>

#include "persistence/queries/sessions.hpp"

namespace holdfast {

std::vector<std::string> read_texts_before_tool_calls(database& db, const run_id& run) {
  const auto turn = find_turn(db, run);
  if (!turn) return {};
  // The limit stops the backward scan at the turn's first answer.
  const auto answers =
      db.select<entry>("WHERE transcript = ? AND turn = ? AND source = ? ORDER BY position DESC LIMIT ?",
                       turn->transcript, turn->id, provenance::model, std::int64_t{turn->steps});
  const auto is_tool_call = [](const block& part) { return std::holds_alternative<tool_call_block>(part); };
  std::vector<std::string> texts;
  for (const auto& answer : answers | std::views::reverse)
    if (std::ranges::any_of(answer.blocks, is_tool_call)) texts.push_back(text_of(answer.blocks));
  return texts;
}

} // namespace holdfast
