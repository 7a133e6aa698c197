#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "app/text/terminal_escapes.hpp"
#include "app/text/utf8_boundary.hpp"

namespace holdfast::runner {

/// Runs before the output is truncated or split into packets, while each escape sequence is still whole.
class output_filter {
 public:
  /// Returns `chunk` without escape sequences. An incomplete last character waits for the next chunk.
  std::string filter_chunk(std::string_view chunk) {
    auto text = flush_pending_bytes();
    escapes_.append_filtered(text, chunk);
    const auto complete_size = remove_incomplete_suffix(text).size();
    pending_bytes_ = text.substr(complete_size);
    text.resize(complete_size);
    return text;
  }

  std::string flush_pending_bytes() { return std::exchange(pending_bytes_, {}); }

 private:
  terminal_escape_filter escapes_;
  std::string pending_bytes_;
};

} // namespace holdfast::runner
