#include "app/cli/output.hpp"

#include <algorithm>
#include <cstdio>

#include "app/io/time_text.hpp"
#include "config/json5.hpp"
#include "messages/text.hpp"

namespace holdfast {

std::string printable(std::string_view text) {
  std::string safe;
  for (const unsigned char byte : valid_utf8(text)) {
    // U+0080 to U+009F are controls too.
    if (byte < 0xa0 && safe.ends_with('\xc2'))
      safe.pop_back();
    else if (byte == '\n' || byte == '\t' || (byte >= ' ' && byte != 0x7f))
      safe += static_cast<char>(byte);
  }
  return safe;
}

void print_line(std::string_view text) {
  fmt::print("{}\n", printable(text));
  std::fflush(stdout);
}

std::string time_at(const json::value& from, std::string_view path, std::string_view if_absent) {
  const auto milliseconds = number_at(from, path);
  return milliseconds == 0 ? std::string{if_absent} : local_time(wall_time{duration{milliseconds}});
}

void print_json(const json::value& value) {
  fmt::print("{}\n", pretty_json(value));
  std::fflush(stdout);
}

void print_table(const std::vector<std::string>& headings, const std::vector<std::vector<std::string>>& rows,
                 std::string_view if_empty) {
  if (rows.empty()) return print_line(if_empty);
  std::vector<std::vector<std::string>> lines{headings};
  lines.insert(lines.end(), rows.begin(), rows.end());
  std::vector<std::size_t> widths;
  for (auto& cells : lines) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t column = 0; column < cells.size(); ++column) {
      auto& cell = cells[column] = printable(cells[column]);
      std::ranges::replace_if(cell, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
      widths[column] = std::max(widths[column], characters_in(cell));
    }
  }
  std::string text;
  for (const auto& cells : lines) {
    if (cells.empty()) continue;
    for (std::size_t column = 0; column < cells.size(); ++column)
      text.append(cells[column]).append(widths[column] - characters_in(cells[column]) + 2, ' ');
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  fmt::print("{}", text);
}

} // namespace holdfast
