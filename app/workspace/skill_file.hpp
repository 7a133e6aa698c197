// The front matter of a SKILL.md.
#pragma once

#include <string>
#include <string_view>

#include "messages/result.hpp"

namespace holdfast {

struct skill_summary {
  /// Empty if the file does not say.
  std::string name;
  /// On one line.
  std::string description;
  /// The file says `disable-model-invocation: true`.
  bool hidden{};
};

/// Reads the top-level YAML scalars that matter: plain, quoted, folded or literal. Lines end in "\n".
result<skill_summary> parse_skill(std::string_view text);

} // namespace holdfast
