// `holdfast import openclaw`. Every step can be repeated, so an import that was cut off is simply run again.
#include <fcntl.h>
#include <unistd.h>

#include "app/cli/local_state.hpp"
#include "app/cli/output.hpp"
#include "app/import/config_translation.hpp"
#include "app/import/destination.hpp"
#include "app/import/folder_copy.hpp"
#include "app/import/transcript.hpp"
#include "app/io/config_file.hpp"
#include "app/io/crypto.hpp"
#include "app/io/files.hpp"
#include "app/schedules/job_wire.hpp"
#include "app/workspace/attachments.hpp"
#include "config/json5_edit.hpp"
#include "config/variables.hpp"
#include "messages/session_key.hpp"
#include "messages/text.hpp"
#include "persistence/instance_lock.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

struct placed_conversation {
  session_key key;
  /// How many entries were imported. Zero until they have been.
  std::int64_t entries{};
};
BOOST_DESCRIBE_STRUCT(placed_conversation, (), (key, entries))

/// What earlier imports did, so that a later one undoes nothing that the user has done since.
struct import_ledger {
  json::value config;
  /// By OpenClaw's key.
  std::map<std::string, placed_conversation> conversations;
  std::vector<std::string> folders;
};
BOOST_DESCRIBE_STRUCT(import_ledger, (), (config, conversations, folders))

/// OpenClaw makes these for its own features.
bool is_housekeeping(const json::value& job) {
  const auto key = text_at(job, "declarationKey");
  return key.starts_with("heartbeat:") || key.starts_with("skill-collection-review:") ||
         text_at(job, "description").starts_with("[managed-by=");
}

/// False for a session that an import, cut off before it wrote its ledger, made of this very conversation.
bool holds_another(database& db, const session_key& key, const entry& first) {
  const auto session = find_session(db, key);
  if (!session) return false;
  const auto stored = entries_before(db, session->transcript, 2, 1);
  return stored.empty() || to_json(stored.front().blocks) != to_json(first.blocks) ||
         (first.at != wall_time{} && stored.front().at != first.at);
}

class importer {
 public:
  importer(const state_paths& paths, const fs::path& folder, import_report& report)
      : paths_(paths),
        report_(report),
        source_(folder, paths_.state / "import" / "copies", report),
        destination_(open_destination(paths)) {
    if (fs::exists(ledger_file_)) ledger_ = or_fail(from_json<import_ledger>(read_json5_file(ledger_file_)));
  }

  /// Returns why the config could not be taken over, if it could not.
  std::optional<std::string> run(const fs::path& config_file) {
    const auto translated = translate_config(config_file, source_, paths_, report_);
    import_conversations();
    import_variables();
    const auto text =
        fs::exists(draft_file_) ? or_fail(read_config_file(draft_file_)) : merged_config(translated);
    auto draft_paths = paths_;
    draft_paths.config = draft_file_;
    const auto loaded = parse_settings(text, draft_paths);
    if (!loaded) {
      // Without its config, a job could run with more rights than it had.
      report_.leave("the config, the workspaces and the jobs, until {} is valid", draft_file_.string());
      or_fail(make_directories(draft_file_.parent_path()));
      or_fail(write_file_atomically(draft_file_, text));
      remember(translated);
      return loaded.error().message + fmt::format("\nEdit {}, and import again.", draft_file_.string());
    }
    import_folders(translated, loaded->values);
    import_jobs(loaded->values);
    // Last, since it can make a running gateway restart on another port.
    install_config(text);
    remember(translated);
    return std::nullopt;
  }

 private:
  void save_ledger() { or_fail(write_file_atomically(ledger_file_, json::serialize(to_json(ledger_)))); }

  void remember(const translated_config& translated) {
    ledger_.config = translated.value;
    save_ledger();
  }

  std::string merged_config(const translated_config& translated) {
    if (!fs::exists(paths_.config)) return translated.text;
    auto ours = or_fail(from_json<json::object>(read_json5_file(paths_.config)));
    std::vector<std::string> conflicts;
    merge_settings(ours, translated.value, ledger_.config, conflicts);
    if (!conflicts.empty())
      report_.leave("settings for which {} has a value of its own: {}", paths_.config.string(),
                    fmt::join(conflicts, ", "));
    return or_fail(rewrite_json5(or_fail(read_config_file(paths_.config)), ours));
  }

  void install_config(const std::string& text) {
    report_.config = text != read_config_file(paths_.config).value_or("");
    if (report_.config) or_fail(write_config_file(paths_, text, config_privacy::owner_only));
    fs::remove(draft_file_);
    std::ranges::move(or_fail(parse_settings(text, paths_)).warnings,
                      std::back_inserter(report_.left_behind));
  }

  /// Ours come last, so they win.
  void import_variables() {
    const auto file = source_.folder() / ".env";
    if (!fs::exists(file)) return;
    auto theirs = or_fail(read_config_file(file));
    const auto variables = parse_env_file(theirs);
    if (!variables) return report_.leave("{}:{}", file.string(), variables.error().message);
    // It may be a link to where the user keeps secrets.
    const auto own_file = fs::weakly_canonical(env_file(paths_));
    const auto ours = fs::exists(own_file) ? or_fail(read_config_file(own_file)) : std::string{};
    const auto known = or_fail(parse_env_file(ours));
    if (std::ranges::all_of(*variables, [&](const auto& variable) { return known.contains(variable.first); }))
      return;
    if (is_within(own_file, source_.folder()))
      return report_.leave("{}, since it would be copied to {}", file.string(), own_file.string());
    or_fail(write_file_atomically(own_file, theirs + '\n' + std::string{without_byte_order_mark(ours)}));
    ++report_.files;
  }

  void import_folder(const fs::path& from, const fs::path& to) {
    if (!fs::is_directory(from) || (fs::exists(to) && fs::equivalent(from, to))) return;
    if (is_within(to, from) || is_within(to, source_.folder()))
      return report_.leave("{}, since it would be copied to {}", from.string(), to.string());
    const bool first = std::ranges::count(ledger_.folders, to.string()) == 0;
    copy_folder(from, to, first ? on_difference::set_aside : on_difference::keep, report_);
    // One sync for all the files, before the ledger says that they are there.
    if (const file_descriptor folder{::open(to.c_str(), O_RDONLY | O_CLOEXEC)}; ::syncfs(folder.get()) != 0)
      or_fail(result<done>{file_failure("sync", to)});
    if (first) ledger_.folders.push_back(to.string());
  }

  void import_folders(const translated_config& translated, const settings& config) {
    for (const auto& [id, folder] : translated.workspaces) {
      if (const auto* agent = config.agent(id))
        import_folder(folder, agent->workspace);
      else
        report_.leave("the workspace {}, since the config has no agent {}", folder.string(), id);
    }
    import_folder(source_.folder() / "skills", paths_.skills());
  }

  /// Whether the thing is here now.
  bool count(const result<bool>& added, int& counter, const std::string& what) {
    if (!added && added.error().code != error_code::invalid) throw command_failure(added.error().message);
    if (!added) report_.leave("{}: {}", what, added.error().message);
    counter += added.value_or(false) ? 1 : 0;
    return added.has_value();
  }

  void import_jobs(const settings& config) {
    for (const auto& job : source_.jobs()) {
      const auto what = fmt::format("the job \"{}\"", text_at(job, "name"));
      if (is_housekeeping(job)) {
        report_.leave("{}: it serves a feature of OpenClaw's own", what);
        continue;
      }
      // An interval with no anchor counts from when the job was made.
      const wall_time created{duration{number_at(job, "createdAtMs")}};
      count(read_job(job, {}, config, created).and_then([&](const job_definition& definition) {
        return destination_->add(add_job{{text_at(job, "id")}, definition, true});
      }),
            report_.jobs, what);
    }
  }

  void import_conversation(database& db, const source_conversation& conversation) {
    const auto what = "the conversation " + conversation.key;
    auto& placed = ledger_.conversations[conversation.key];
    if (!placed.key) placed.key = parse_session_key(conversation.key, {"main"}).value_or(session_key{});
    if (!placed.key) return report_.leave("{}: its key is not valid here", what);
    auto converted =
        convert_transcript(conversation.events(), [&](std::string_view data, std::string_view type) {
          return attachment_store{paths_.state}.store(from_base64(data).value_or(""), {}, type);
        });
    const auto size = std::ssize(converted.entries);
    if (converted.unreadable_events > 0)
      report_.leave("{} damaged events of {}", converted.unreadable_events, what);
    if (converted.messages_before_reset > 0)
      report_.leave("{} messages from before {} was reset", converted.messages_before_reset, what);
    if (placed.entries > 0 && placed.entries != size)
      report_.leave("what changed in {} since it was imported", what);
    if (placed.entries > 0) return;
    if (size == 0) return report_.leave("{}: it is empty or archived", what);
    while (holds_another(db, placed.key, converted.entries.front())) placed.key.value += ":openclaw";
    const auto label = conversation.label.empty() ? std::nullopt : std::optional{conversation.label};
    if (count(destination_->add(imported_conversation{placed.key, label, std::move(converted.entries)}),
              report_.conversations, what))
      placed.entries = size;
    if (placed.key.value.ends_with(":openclaw"))
      report_.leave("the key of {}, which was taken: it is now {}", what, placed.key);
  }

  void import_conversations() {
    auto conversations = source_.conversations();
    const auto others = std::erase_if(conversations, [](const source_conversation& conversation) {
      return kind_of({conversation.key}) != session_kind::direct;
    });
    if (others > 0) report_.leave("{} sessions of subagents, scheduled runs and editors", others);
    database db{paths_.database()};
    for (const auto& conversation : conversations) import_conversation(db, conversation);
    save_ledger();
  }

  const state_paths& paths_;
  import_report& report_;
  openclaw_source source_;
  std::unique_ptr<import_destination> destination_;
  fs::path ledger_file_ = paths_.state / "import" / "openclaw.json";
  fs::path draft_file_ = paths_.config.string() + ".imported";
  import_ledger ledger_;
};

void print_report(const import_report& report) {
  print_line(fmt::format("Imported: {}{} files, {} jobs and {} conversations.",
                         report.config ? "the config, " : "", report.files, report.jobs,
                         report.conversations));
  if (!report.left_behind.empty()) print_line("\nLeft behind:");
  for (const auto& line : report.left_behind) print_line("  - " + line);
  if (report.config || report.jobs > 0)
    print_line("\nStop OpenClaw before you run Holdfast, or both will answer your chats and run your jobs.");
}

void import_openclaw(invocation& call) {
  const auto& paths = local_state(call);
  const auto folder = resolve_path(call.text("folder", "~/.openclaw"), paths.home, {});
  const auto config_file = call.has("openclaw-config")
                               ? resolve_path(call.text("openclaw-config"), paths.home, {})
                               : folder / "openclaw.json";
  if (call.has("openclaw-config")) or_fail(read_config_file(config_file));
  if (!fs::exists(folder / "openclaw.json") && !fs::is_directory(folder / "agents") &&
      !fs::exists(folder / "state" / "openclaw.sqlite"))
    throw command_failure(folder.string() +
                          " is not an OpenClaw state folder: it has no openclaw.json and no agents/");
  if (is_within(paths.state, folder) || is_within(paths.config, folder) ||
      is_within(paths.config, config_file))
    throw command_failure(
        "Holdfast's state folder and config must lie outside OpenClaw's, which an import never changes");
  or_fail(make_directories(paths.state / "import"));
  const auto only_import = instance_lock::acquire(paths.state / "import" / "lock", 0s);
  if (!only_import) throw command_failure("another import is running");

  import_report report;
  if (!fs::exists(config_file))
    report.leave("the config: there is no {}; --openclaw-config names another file", config_file.string());
  const auto fault = importer{paths, folder, report}.run(config_file);
  call.show(to_json(report), [&] { print_report(report); });
  if (fault) throw command_failure(*fault, exit_status::bad_config);
}

} // namespace

void add_import_commands(command_list& commands) {
  commands.push_back({.words = "import", .summary = "Move in from another gateway"});
  commands.push_back(
      {.words = "import openclaw",
       .summary = "Bring over OpenClaw's config, workspaces, jobs and conversations",
       .arguments = {{"folder", "Its state folder; by default, ~/.openclaw", occurs::optional}},
       .options = {{"openclaw-config", "FILE", "Its config, if that is not openclaw.json in the folder"}},
       .run = import_openclaw});
}

} // namespace holdfast
