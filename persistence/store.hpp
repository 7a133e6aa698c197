// The one connection that writes. Whoever makes a store holds the instance lock.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "messages/turn.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// Why one append was left out of a commit that otherwise succeeded.
struct refusal {
  std::string reason;
  /// The turn that already has the run id which the append tried to admit.
  std::optional<turn_row> earlier;
};

/// Empty if the append is durable.
using verdict = std::optional<refusal>;

/// Changes that take effect together or not at all.
using append = std::vector<change>;

class store {
 public:
  /// Creates or migrates the database. Throws `storage_error`, and never replaces what it finds.
  explicit store(std::filesystem::path file);
  ~store();

  /// Commits the appends in one transaction, and returns a verdict for each.
  /// After a `storage_error` the commit's fate is unknown: `reopen`, then commit the same appends again.
  std::vector<verdict> commit(std::span<const append> appends);

  void reopen();

  /// For queries that must see every commit so far.
  database& reader() { return *db_; }

 private:
  void open();
  std::vector<verdict> commit_one_by_one(std::span<const append> appends);
  verdict try_apply(const append& changes);
  /// False if the row belongs to a newer lease.
  bool apply(const change& next);

  std::filesystem::path file_;
  std::unique_ptr<database> db_;
  std::unordered_map<const table_info*, SQLite::Statement*> upserts_;
};

} // namespace holdfast
