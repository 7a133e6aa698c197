// Header-only, because holdfast-runner links no library.
#pragma once

#include <bit>
#include <string_view>

namespace holdfast {

/// The number of bytes, 0 to 3, that the last UTF-8 character of `bytes` has if it is incomplete.
constexpr std::size_t get_incomplete_suffix_size(std::string_view bytes) {
  for (std::size_t size = 1; size <= 3 && size <= bytes.size(); ++size) {
    const std::size_t leading_ones = std::countl_one(static_cast<unsigned char>(bytes[bytes.size() - size]));
    if (leading_ones != 1) return leading_ones > size && leading_ones <= 4 ? size : 0;
  }
  return 0;
}

constexpr std::string_view remove_incomplete_suffix(std::string_view bytes) {
  return bytes.substr(0, bytes.size() - get_incomplete_suffix_size(bytes));
}

} // namespace holdfast
