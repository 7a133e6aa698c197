#include "app/import/source.hpp"

#include <zstd.h>

#include "app/cli/command.hpp"
#include "app/import/transcript.hpp"
#include "app/io/files.hpp"
#include "app/io/json_fields.hpp"
#include "config/json5.hpp"
#include "messages/text.hpp"
#include "persistence/queries/openclaw.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

/// OpenClaw stores a larger event uncompressed.
constexpr std::size_t max_compressed_event = 4 * 1024 * 1024;

std::vector<json::value> stored_events(database& db, const std::string& session_id) {
  std::vector<json::value> events;
  std::string buffer;
  for (const auto& [text, compressed] : openclaw::events(db, session_id)) {
    if (!compressed) {
      events.push_back(parse_event(text.value_or("")));
      continue;
    }
    buffer.resize(max_compressed_event);
    const auto size = ZSTD_decompress(buffer.data(), buffer.size(), compressed->data(), compressed->size());
    events.push_back(ZSTD_isError(size) ? json::value() : parse_event({buffer.data(), size}));
  }
  return events;
}

std::vector<json::value> events_in_lines(const fs::path& file) {
  std::vector<json::value> events;
  std::istringstream lines{or_fail(read_file(file, 1UL << 30))};
  for (std::string line; std::getline(lines, line);)
    if (!trim(line).empty()) events.push_back(parse_event(line));
  return events;
}

/// The database and its log must be of one moment, so a copy during which either changed is made again.
void copy_database(const fs::path& from, const fs::path& to) {
  const auto log_of = [](const fs::path& file) { return fs::path{file.string() + "-wal"}; };
  const auto stamp = [&] {
    std::error_code missing;
    return std::tuple{fs::last_write_time(from), fs::last_write_time(log_of(from), missing),
                      fs::file_size(log_of(from), missing)};
  };
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto before = stamp();
    for (const auto& [original, copy] : {std::pair{from, to}, std::pair{log_of(from), log_of(to)}}) {
      fs::remove(copy);
      if (fs::exists(original) && fs::copy_file(original, copy))
        fs::permissions(copy, fs::perms::owner_read | fs::perms::owner_write);
    }
    if (stamp() == before) return;
  }
  throw command_failure(from.string() + " keeps changing; stop OpenClaw and import again");
}

} // namespace

json::value read_json5_file(const fs::path& file) {
  auto parsed = parse_json5(or_fail(read_file(file)));
  if (!parsed) throw command_failure(file.string() + ':' + parsed.error().message, exit_status::bad_config);
  return std::move(parsed->value);
}

openclaw_source::openclaw_source(fs::path folder, fs::path scratch, import_report& report)
    : folder_(std::move(folder)), scratch_(std::move(scratch)), report_(report) {
  fs::remove_all(scratch_);
  or_fail(make_directories(scratch_));
}

openclaw_source::~openclaw_source() {
  copies_.clear();
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

database* openclaw_source::open(const fs::path& file) {
  auto& copy = copies_[file];
  if (copy || !fs::exists(file)) return copy.get();
  const auto path = scratch_ / fmt::format("{}.sqlite", copies_.size());
  copy_database(file, path);
  try {
    copy = std::make_unique<database>(path);
    openclaw::paired_senders(*copy);
  } catch (const std::exception& fault) {
    throw command_failure(fmt::format("cannot read {}: {}", file.string(), fault.what()));
  }
  return copy.get();
}

database* openclaw_source::shared_database() {
  return open(folder_ / "state" / "openclaw.sqlite");
}

database* openclaw_source::agent_database(const fs::path& agent) {
  return open(agent / "agent" / "openclaw-agent.sqlite");
}

std::vector<fs::path> openclaw_source::agents() const {
  std::vector<fs::path> folders;
  if (fs::is_directory(folder_ / "agents")) folders.assign(fs::directory_iterator{folder_ / "agents"}, {});
  std::ranges::sort(folders);
  return folders;
}

std::vector<json::value> openclaw_source::documents(database* db,
                                                    std::vector<std::string> (*query)(database&),
                                                    const fs::path& file) {
  std::vector<json::value> found;
  if (db) std::ranges::transform(query(*db), std::back_inserter(found), parse_event);
  if (found.empty() && fs::is_regular_file(file)) found.push_back(read_json5_file(file));
  return found;
}

std::vector<source_conversation> openclaw_source::conversations() {
  std::vector<source_conversation> found;
  for (const auto& agent : agents()) {
    const auto before = found.size();
    if (auto* db = agent_database(agent)) {
      for (const auto& row : openclaw::conversations(*db))
        found.push_back({row.key, text_at(parse_event(row.entry), "label"),
                         [db, row] { return stored_events(*db, row.session_id); }});
      if (const auto count = openclaw::earlier_transcripts(*db))
        report_.leave("{} earlier or archived transcripts of the agent {}", count, agent.filename().string());
    }
    const auto index = agent / "sessions" / "sessions.json";
    if (found.size() > before || !fs::exists(index)) continue;
    const auto entries = read_json5_file(index);
    if (!entries.is_object()) throw command_failure(index.string() + " does not hold an object");
    for (const auto& [key, entry] : entries.get_object()) {
      const auto name = text_at(entry, "sessionFile").empty() ? text_at(entry, "sessionId") + ".jsonl"
                                                              : text_at(entry, "sessionFile");
      const auto file = index.parent_path() / fs::path{name}.filename();
      found.push_back({key, text_at(entry, "label"), [file] {
                         return fs::exists(file) ? events_in_lines(file) : std::vector<json::value>{};
                       }});
    }
  }
  if (auto* db = shared_database(); db && openclaw::paired_senders(*db) > 0)
    report_.leave("{} paired senders: list them in the channel's allowFrom, or pair them again",
                  openclaw::paired_senders(*db));
  return found;
}

std::vector<json::value> openclaw_source::jobs() {
  auto found = documents(shared_database(), openclaw::jobs, folder_ / "cron" / "jobs.json");
  if (found.size() != 1 || !value_at(found.front(), "jobs").is_array()) return found;
  const auto& listed = list_at(found.front(), "jobs");
  return std::vector<json::value>(listed.begin(), listed.end());
}

std::vector<json::value> openclaw_source::credentials() {
  auto stores = documents(shared_database(), openclaw::credential_stores, {});
  for (const auto& agent : agents())
    std::ranges::move(
        documents(agent_database(agent), openclaw::credential_stores, agent / "agent" / "auth-profiles.json"),
        std::back_inserter(stores));
  std::vector<json::value> found;
  for (const auto& store : stores)
    if (const auto* profiles = value_at(store, "profiles").if_object())
      for (const auto& profile : *profiles) found.push_back(profile.value());
  return found;
}

std::vector<json::value> openclaw_source::exec_approvals() {
  return documents(shared_database(), openclaw::exec_approvals, folder_ / "exec-approvals.json");
}

} // namespace holdfast
