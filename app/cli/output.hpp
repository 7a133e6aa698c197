// What commands print. Text from outside passes through `printable`, so that it cannot steer the terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/io/json_fields.hpp"

namespace holdfast {

/// Without control characters, except line ends and tabs.
std::string printable(std::string_view text);

/// Writes `printable(text)` and a line end to standard output.
void print_line(std::string_view text);

/// A time in milliseconds, as local time.
std::string time_at(const json::value& from, std::string_view path, std::string_view if_absent = "-");

/// Indented.
void print_json(const json::value& value);

/// Aligns the columns, and keeps each cell on one line. Prints `if_empty` when there are no rows.
void print_table(const std::vector<std::string>& headings, const std::vector<std::vector<std::string>>& rows,
                 std::string_view if_empty = "None.");

} // namespace holdfast
