// JSON5 (json5.org), read with the place of every value, so that errors name lines and edits keep comments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/json.hpp"

namespace holdfast {

/// Byte offsets of one value in the text.
struct json5_place {
  /// Where its key begins, if it has one.
  std::size_t start{};
  std::size_t begin{};
  std::size_t end{};
  /// The comma that follows it.
  std::optional<std::size_t> comma;
  /// One for each member or item, in order.
  std::vector<json5_place> children;
};

struct json5_document {
  json::value value;
  json5_place place;
};

/// Text with nothing but comments is an empty object. A repeated key is an error, since it would hide the
/// earlier one. An error reads `LINE: cause`, and quotes no value.
result<json5_document> parse_json5(std::string_view text);

/// Counts from 1.
int line_at(std::string_view text, std::size_t offset);

/// Plain JSON for people to read. Lines after the first begin with `indent`.
std::string pretty_json(const json::value& value, const std::string& indent = {},
                        std::string_view newline = "\n");

} // namespace holdfast
