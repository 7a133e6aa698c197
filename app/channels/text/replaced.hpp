#pragma once

#include <string>
#include <string_view>

namespace holdfast {

/// `text` with `with` in place of each `sought`, in one pass.
inline std::string replaced(std::string_view text, std::string_view sought, std::string_view with) {
  std::string result;
  for (std::size_t at = 0; !sought.empty() && (at = text.find(sought)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(with);
    text.remove_prefix(at + sought.size());
  }
  return result.append(text);
}

} // namespace holdfast
