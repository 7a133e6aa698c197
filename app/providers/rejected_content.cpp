#include "app/providers/rejected_content.hpp"

#include "actors/session/withheld_entries.hpp"

namespace holdfast {

rejected_content collect_rejected_content(const model_prompt& prompt) {
  rejected_content rejected;
  const auto apply_record = [&](std::size_t answer_index, const request_record& record) {
    if (record.omits_earlier_reasoning) rejected.reasoning_start_index = answer_index;
    rejected.attachment_digests.insert_range(record.rejected_attachments);
    if (record.rejected_from_position)
      mark_withheld_entries(prompt.context, answer_index, *record.rejected_from_position,
                            rejected.withheld_entries);
  };
  for (std::size_t index = 0; index < prompt.context.size(); ++index)
    if (const auto& item = *prompt.context[index]; item.request && item.model == prompt.target.name)
      apply_record(index, *item.request);
  apply_record(prompt.context.size(), prompt.options.record);
  return rejected;
}

} // namespace holdfast
