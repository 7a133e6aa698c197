// `holdfast sessions export`
#include "app/cli/local_state.hpp"
#include "app/conversations/wire_shapes.hpp"
#include "app/export/formats.hpp"
#include "app/io/files.hpp"
#include "persistence/queries/sessions.hpp"
#include "persistence/queries/transcripts.hpp"
#include "persistence/schema.hpp"

namespace holdfast {

namespace {

constexpr std::int64_t entries_per_read = 32;

[[noreturn]] void fail_to_print() {
  throw command_failure(file_failure("write to", "standard output").error().message);
}

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail_to_print();
}

/// Entries never change, so no snapshot is held. One would make the gateway's WAL grow while a pager waits.
void print_transcript(database& db, export_format& format, transcript_id id,
                      std::optional<wall_time> closed_at) {
  print(format.begin_transcript(id, closed_at));
  for (std::int64_t position = 0;;) {
    const auto page = entries_after(db, id, position, entries_per_read);
    for (const auto& item : page) print(format.message(item));
    if (std::ssize(page) < entries_per_read) return;
    position = page.back().position;
  }
}

std::unique_ptr<export_format> chosen_format(invocation& call) {
  const auto name = call.text("format", call.has("json") ? "json" : "markdown");
  if (name == "json") return json_export(call.paths().attachments());
  if (name == "markdown" || name == "md") return markdown_export(call.paths().attachments());
  throw command_failure("--format must be markdown or json", exit_status::usage);
}

void export_session(invocation& call) {
  const auto file = local_state(call).database();
  const auto format = chosen_format(call);
  const auto key = or_fail(session_named(call.config(), call.text("key"), {}), exit_status::usage);
  const auto unknown = fmt::format("there is no session {}", key);
  if (!std::filesystem::exists(file)) throw command_failure(unknown);
  database db{file};
  check_schema(db);
  std::optional<session_row> session;
  std::vector<archive_row> archives;
  db.read_consistently([&] {
    session = find_session(db, key);
    archives = archives_of(db, key);
  });
  if (!session) throw command_failure(unknown);

  print(format->begin(*session));
  for (const auto& archive : archives) print_transcript(db, *format, archive.transcript, archive.closed_at);
  print_transcript(db, *format, session->transcript, std::nullopt);
  if (const auto now = find_session(db, key); !now || now->created_at != session->created_at)
    throw command_failure("the session was deleted during the export");
  print(format->end());
  if (std::fflush(stdout) != 0) fail_to_print();
}

} // namespace

void add_export_commands(command_list& commands) {
  commands.push_back({.words = "sessions export",
                      .summary = "Print a whole conversation, with its earlier transcripts",
                      .arguments = {{"key", "The session, such as main"}},
                      .options = {{"format", "FORMAT", "markdown (the default) or json"}},
                      .run = export_session});
}

} // namespace holdfast
