// An OpenClaw state folder, with its SQLite databases or with the JSON files that came before them.
#pragma once

#include <filesystem>
#include <functional>

#include "app/import/report.hpp"

namespace holdfast {

class database;

struct source_conversation {
  std::string key;
  std::string label;
  /// An event that cannot be read is null.
  std::function<std::vector<json::value>()> events;
};

/// Never writes to the folder. Even a reader of an SQLite database changes its side files, so it reads
/// copies, which it keeps in `scratch` while it lives. Its methods throw.
class openclaw_source {
 public:
  openclaw_source(std::filesystem::path folder, std::filesystem::path scratch, import_report& report);
  ~openclaw_source();

  const std::filesystem::path& folder() const { return folder_; }
  std::vector<source_conversation> conversations();
  std::vector<json::value> jobs();
  /// Each has a `type`, a `provider` and, if it is an API key, a `key`.
  std::vector<json::value> credentials();
  /// The host's own limits on commands, which apply on top of the config's.
  std::vector<json::value> exec_approvals();

 private:
  /// Null if there is no such file.
  database* open(const std::filesystem::path& file);
  database* shared_database();
  database* agent_database(const std::filesystem::path& agent);
  std::vector<std::filesystem::path> agents() const;
  /// The documents in the database, or if there are none, the one in `file`.
  std::vector<json::value> documents(database* db, std::vector<std::string> (*query)(database&),
                                     const std::filesystem::path& file);

  std::filesystem::path folder_;
  std::filesystem::path scratch_;
  import_report& report_;
  std::map<std::filesystem::path, std::unique_ptr<database>> copies_;
};

/// Throws if the file cannot be read, or is not JSON5.
json::value read_json5_file(const std::filesystem::path& file);

} // namespace holdfast
