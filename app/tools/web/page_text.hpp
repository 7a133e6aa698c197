#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "messages/result.hpp"

namespace holdfast {

/// How HTML is rendered. Other content is only decoded.
enum class page_format { markdown, text };

struct fetched_page {
  std::string_view body;
  /// In lower case.
  std::string_view content_type;
  bool is_truncated{};
};

struct extracted_page {
  /// Valid UTF-8 without terminal escape sequences.
  std::string text;
  /// The charset that the body was decoded as, if U+FFFD replaces some of its bytes. Otherwise empty.
  std::string violated_charset;
};

/// Runs `program`, which is holdfast-page-text, and blocks until it ends.
result<extracted_page> extract_page_text(const std::filesystem::path& program, const fetched_page& page,
                                         page_format format);

} // namespace holdfast
