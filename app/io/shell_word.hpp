#pragma once

#include <string>

#include <boost/algorithm/string/replace.hpp>

namespace holdfast {

/// The text as one word that a shell reads back unchanged.
inline std::string shell_word(const std::string& text) {
  return '\'' + boost::replace_all_copy(text, "'", R"('\'')") + '\'';
}

} // namespace holdfast
