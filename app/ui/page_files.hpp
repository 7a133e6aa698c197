#pragma once

#include <span>
#include <string_view>

namespace holdfast {

struct page_file {
  std::string_view name;
  std::string_view bytes;
};

/// The Control UI, as the build bundled it from page/.
std::span<const page_file> page_files();

} // namespace holdfast
