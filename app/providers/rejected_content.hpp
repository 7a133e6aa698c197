// What the records in a context say that one model must not be sent again.
#pragma once

#include "app/providers/model_prompt.hpp"

namespace holdfast {

struct rejected_content {
  /// Entries before this index go without their reasoning.
  std::size_t reasoning_start_index{};
  std::set<std::string_view> attachment_digests;
  /// By index. Empty if no text was rejected.
  std::vector<bool> withheld_entries;

  bool is_withheld(std::size_t index) const { return !withheld_entries.empty() && withheld_entries[index]; }
};

/// Reads the records of the target's own answers, and `prompt.options.record` for the coming one.
rejected_content collect_rejected_content(const model_prompt& prompt);

} // namespace holdfast
