#pragma once

#include <span>
#include <string>
#include <string_view>

#include "messages/json.hpp"

namespace holdfast {

struct text_edit {
  std::string old_text;
  std::string new_text;
};
BOOST_DESCRIBE_STRUCT(text_edit, (), (old_text, new_text))

/// Each `old_text` must occur once in `content` as it was, and none may overlap. Any line end matches any
/// other; new text gets those of its place, and every byte outside the edits stays. If `content` is not
/// UTF-8, the edits must be ASCII.
result<std::string> apply_edits(std::string_view content, std::span<const text_edit> edits);

} // namespace holdfast
