// One SQLite connection. Code outside persistence/ only passes it to the functions in queries/.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "messages/record.hpp"

namespace SQLite {
class Database;
class Statement;
} // namespace SQLite

namespace holdfast {

/// The store cannot be opened, read or written. The message is for the operator.
struct storage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Not thread-safe. Methods throw when SQLite fails.
class database {
 public:
  enum class access { read, write };

  /// Only `store` opens for writing.
  explicit database(const std::filesystem::path& file, access mode = access::read);
  database(const database&) = delete;
  database& operator=(const database&) = delete;
  ~database();

  /// The records that `clause` picks from their table.
  template <record Row, class... Parameters>
  std::vector<Row> select(std::string_view clause, const Parameters&... parameters) {
    return query<Row>(select_all(table_of<Row>()).append(clause), parameters...);
  }

  template <record Row, class... Parameters>
  std::optional<Row> select_one(std::string_view clause, const Parameters&... parameters) {
    auto rows = select<Row>(clause, parameters...);
    if (rows.empty()) return std::nullopt;
    return std::move(rows.front());
  }

  /// `Row` is a described struct with a member per result column, or the type of the only column.
  template <class Row, class... Parameters>
  std::vector<Row> query(const std::string& sql, const Parameters&... parameters) {
    std::vector<Row> rows;
    const std::vector<cell> bound{to_cell(parameters)...};
    for_each_row(sql, bound, [&](std::span<cell> cells) {
      if constexpr (described_struct<Row>)
        rows.push_back(from_cells<Row>(cells));
      else
        from_cell(std::move(cells.front()), rows.emplace_back());
    });
    return rows;
  }

  /// Runs `work` on one snapshot of the store, however many queries it makes.
  void read_consistently(const std::function<void()>& work);

  /// Returns how many rows changed.
  int execute(const std::string& sql, std::span<const cell> parameters = {});
  int execute(SQLite::Statement& statement, std::span<const cell> parameters);
  /// Statements live as long as the connection, so `sql` must not be built from data.
  SQLite::Statement& prepared(const std::string& sql);
  SQLite::Database& connection() { return *connection_; }

 private:
  static std::string select_all(const table_info& table);
  void for_each_row(const std::string& sql, std::span<const cell> parameters,
                    const std::function<void(std::span<cell>)>& take);

  std::unique_ptr<SQLite::Database> connection_;
  std::unordered_map<std::string, std::unique_ptr<SQLite::Statement>> statements_;
};

} // namespace holdfast
