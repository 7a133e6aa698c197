#include "persistence/database.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

namespace holdfast {

namespace {

constexpr int busy_timeout_ms = 10'000;

/// Binds for one execution. A statement left unreset would pin its snapshot and keep the WAL growing.
class bound_statement {
 public:
  bound_statement(SQLite::Statement& statement, std::span<const cell> parameters) : statement_(statement) {
    int index = 0;
    for (const auto& parameter : parameters) {
      ++index;
      std::visit(overloaded{[&](std::monostate) { statement.bind(index); },
                            [&](std::int64_t number) { statement.bind(index, number); },
                            [&](const std::string& text) { statement.bindNoCopy(index, text); }},
                 parameter);
    }
  }
  bound_statement(const bound_statement&) = delete;
  ~bound_statement() { statement_.tryReset(); }

 private:
  SQLite::Statement& statement_;
};

cell read_cell(const SQLite::Column& column) {
  if (column.isNull()) return {};
  if (column.isInteger()) return column.getInt64();
  return column.getString();
}

int open_flags(database::access mode) {
  // Allocation statistics put one lock around every connection's allocations.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int rights =
      mode == database::access::read ? SQLite::OPEN_READONLY : SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE;
  return rights | SQLite::OPEN_NOMUTEX;
}

} // namespace

database::database(const std::filesystem::path& file, access mode) try
    : connection_(std::make_unique<SQLite::Database>(file.string(), open_flags(mode), busy_timeout_ms)) {
} catch (const SQLite::Exception& fault) {
  throw storage_error(fmt::format("cannot open {}: {}", file.string(), fault.what()));
}

database::~database() = default;

SQLite::Statement& database::prepared(const std::string& sql) {
  auto& statement = statements_[sql];
  if (!statement) statement = std::make_unique<SQLite::Statement>(*connection_, sql);
  return *statement;
}

int database::execute(const std::string& sql, std::span<const cell> parameters) {
  return execute(prepared(sql), parameters);
}

int database::execute(SQLite::Statement& statement, std::span<const cell> parameters) {
  const bound_statement bound{statement, parameters};
  return statement.exec();
}

void database::read_consistently(const std::function<void()>& work) {
  const SQLite::Transaction snapshot{*connection_};
  work();
}

std::string database::select_all(const table_info& table) {
  return fmt::format("SELECT {} FROM {} ", fmt::join(table.columns, ", "), table.layout.name);
}

void database::for_each_row(const std::string& sql, std::span<const cell> parameters,
                            const std::function<void(std::span<cell>)>& take) {
  auto& statement = prepared(sql);
  const bound_statement bound{statement, parameters};
  std::vector<cell> cells(statement.getColumnCount());
  while (statement.executeStep()) {
    for (int index = 0; index < statement.getColumnCount(); ++index)
      cells[index] = read_cell(statement.getColumn(index));
    take(cells);
  }
}

} // namespace holdfast
