// A record is a described struct with a `table`. Its members are the table's columns, by name.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "messages/json.hpp"

namespace holdfast {

struct table_layout {
  std::string_view name;
  /// This many leading members identify a row.
  std::size_t key = 1;
  /// This many leading members never change, so an update leaves their indexes alone.
  std::size_t fixed = key;
};

template <class T>
concept record = described_struct<T> && std::is_same_v<decltype(T::table), const table_layout>;

struct table_info {
  table_layout layout;
  std::vector<std::string_view> columns;
};

template <record Row>
const table_info& table_of() {
  static const table_info info = [] {
    table_info table{Row::table, {}};
    boost::mp11::mp_for_each<members_of<Row>>([&](auto member) { table.columns.push_back(member.name); });
    return table;
  }();
  return info;
}

/// Numbers, times and serials are integers, enums are their names, and anything nested is JSON text.
using cell = std::variant<std::monostate, std::int64_t, std::string>;

template <class T>
cell to_cell(const T& value) {
  if constexpr (is_optional<T>)
    return value ? to_cell(*value) : cell{};
  else if constexpr (std::is_integral_v<T>)
    return static_cast<std::int64_t>(value);
  else if constexpr (std::is_convertible_v<T, std::string_view>)
    return std::string{value};
  else if constexpr (described_enum<T>)
    return std::string{name_of(value)};
  else if constexpr (std::is_same_v<T, wall_time>)
    return value.time_since_epoch().count();
  else if constexpr (std::is_same_v<T, duration>)
    return value.count();
  else if constexpr (!described_struct<T> && requires { value.value; })
    return to_cell(value.value);
  else
    return json::serialize(to_json(value));
}

/// Throws if the cell does not hold a T.
template <class T>
void from_cell(cell from, T& into) {
  if constexpr (is_optional<T>) {
    if (from.index() != 0) from_cell(std::move(from), into.emplace());
  } else if constexpr (std::is_integral_v<T>) {
    into = static_cast<T>(std::get<std::int64_t>(from));
  } else if constexpr (std::is_same_v<T, std::string>) {
    into = std::get<std::string>(std::move(from));
  } else if constexpr (described_enum<T>) {
    into = enum_named<T>(std::get<std::string>(std::move(from))).value();
  } else if constexpr (std::is_same_v<T, wall_time> || std::is_same_v<T, duration>) {
    into = T{duration{std::get<std::int64_t>(from)}};
  } else if constexpr (!described_struct<T> && requires { into.value; }) {
    from_cell(std::move(from), into.value);
  } else {
    auto value = parse_json(std::get<std::string>(from)).and_then(from_json<T>);
    if (!value) throw std::runtime_error("a stored value is damaged: " + value.error().message);
    into = std::move(*value);
  }
}

/// Moves the cells into the members of any described struct, in order.
template <described_struct Row>
Row from_cells(std::span<cell> cells) {
  Row row{};
  std::size_t index = 0;
  boost::mp11::mp_for_each<members_of<Row>>(
      [&](auto member) { from_cell(std::move(cells[index++]), row.*member.pointer); });
  return row;
}

/// One write. Applying it twice is the same as once, so a commit of unknown fate can be repeated.
struct change {
  enum class kind { put, erase };
  kind action{};
  const table_info* table{};
  std::vector<cell> cells;
};

/// Inserts the row, or replaces the one with its key.
template <record Row>
change put(const Row& row) {
  change next{change::kind::put, &table_of<Row>(), {}};
  next.cells.reserve(next.table->columns.size());
  boost::mp11::mp_for_each<members_of<Row>>(
      [&](auto member) { next.cells.push_back(to_cell(row.*member.pointer)); });
  return next;
}

/// Erases every row whose leading columns have these values.
template <record Row, class... Key>
change erase(const Key&... key) {
  static_assert(sizeof...(Key) > 0);
  return {change::kind::erase, &table_of<Row>(), {to_cell(key)...}};
}

} // namespace holdfast
