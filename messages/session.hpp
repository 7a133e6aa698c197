// A conversation: what is stored of it, and what it can be told.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/hook.hpp"
#include "messages/model.hpp"
#include "messages/script.hpp"
#include "messages/session_key.hpp"

namespace holdfast {

struct session_row {
  static constexpr table_layout table{.name = "sessions", .fixed = 2};
  session_key key;
  wall_time created_at;
  wall_time updated_at;
  /// A reset begins a new one.
  transcript_id transcript;
  /// The model sees entries from this position on, after the summary at `summary`.
  std::int64_t context_from{};
  std::optional<std::int64_t> summary;
  std::optional<std::string> label;
  turn_options options;
  std::optional<token_usage> usage;
  /// The model is told so when the next turn begins.
  bool aborted_last_run{};
  /// Where the owner last wrote from.
  std::optional<chat_route> last_route;

  /// For a subagent: who spawned it, and how many parents it has.
  std::optional<session_key> parent;
  int depth{};
  /// Subagents that have not reported yet, and for a subagent its background commands too.
  std::vector<task_id> children;
  /// A subagent that could not be recovered. It never runs again.
  bool wedged{};
};
BOOST_DESCRIBE_STRUCT(session_row, (),
                      (key, created_at, updated_at, transcript, context_from, summary, label, options, usage,
                       aborted_last_run, last_route, parent, depth, children, wedged))

/// A transcript that a reset closed. Its entries stay until the session is deleted.
struct archive_row {
  static constexpr table_layout table{.name = "archives", .key = 2};
  session_key session;
  transcript_id transcript;
  wall_time closed_at;
};
BOOST_DESCRIBE_STRUCT(archive_row, (), (session, transcript, closed_at))

struct admission {
  /// False if the run id was known, and nothing new was started.
  bool fresh{};
  /// For a known run id, the turn as it is now.
  turn_row turn;
};

/// Makes a new session a subagent of `parent`.
struct lineage {
  session_key parent;
  int depth{};
  std::optional<std::string> label;
};
BOOST_DESCRIBE_STRUCT(lineage, (), (parent, depth, label))

/// Admits a message. Safe to repeat under the same run id.
struct submit {
  static constexpr std::string_view tag = "submit";
  using response = admission;
  run_id run;
  std::vector<block> blocks;
  delivery_claim claim;
  turn_options options;
  turn_kind kind{};
  std::optional<lineage> spawned_by;
  /// The task whose end this announces.
  std::optional<task_id> ended_task;
  /// Also deliver the answer to the session's `last_route`, if the claim has no route.
  bool to_last_route{};

  /// Committed with the admission, such as a channel's cursor. Not part of a hand-off.
  std::vector<change> alongside;
  /// Set by the actor, when the store already holds the run id.
  std::optional<turn_row> earlier;
};
BOOST_DESCRIBE_STRUCT(submit, (), (run, blocks, claim, options, kind, spawned_by, ended_task, to_last_route))

/// Ends one run, or else all of the session's, with its commands and subagents. Answers with the runs ended.
struct abort_runs {
  static constexpr std::string_view tag = "abort";
  using response = std::vector<run_id>;
  std::optional<run_id> run;
};
BOOST_DESCRIBE_STRUCT(abort_runs, (), (run))

BOOST_DEFINE_ENUM_CLASS(verbosity, off, on, full)

/// Creates the session if need be, and sets what is given. An empty string clears a setting.
struct patch_session {
  using response = session_row;
  std::optional<std::string> label;
  turn_options options;
  std::optional<verbosity> verbose_level;
};

/// Aborts its turns and subagents, and begins an empty transcript. Background commands go on.
struct reset_session {
  using response = session_row;
};

/// Aborts what runs, and erases the session with all its transcripts. Answers whether it existed.
struct delete_session {
  static constexpr std::string_view tag = "delete";
  using response = bool;
};
BOOST_DESCRIBE_STRUCT(delete_session, (), ())

/// Fills a session that does not exist yet with entries from elsewhere. Answers whether it did.
struct import_session {
  using response = bool;
  std::optional<std::string> label;
  /// Their transcript and position are set by the session.
  std::vector<entry> entries;
};

BOOST_DEFINE_ENUM_CLASS(approval_decision, allow_once, allow_always, deny)

struct resolve_approval {
  using response = done;
  call_id call;
  approval_decision decision{};
  std::string resolved_by;
};

enum class restart_timing {
  /// The turn ends when the command has, and the session then asks for the restart.
  after_call,
  /// The command is in the background, so there is no turn to end, and the asker begins the drain.
  at_once
};

/// A shell command of this session asks for a restart. Only a running command of the owner's may.
struct restart_by_command {
  using response = restart_timing;
  call_id call;
  std::string note;
};

BOOST_DEFINE_ENUM_CLASS(send_outcome, delivered, failed, unknown)

/// The outbox's verdict on a send of the message tool.
struct send_settled {
  static constexpr std::string_view tag = "sendSettled";
  call_id call;
  send_outcome outcome{};
  /// The provider's id of the message, or the reason.
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(send_settled, (), (call, outcome, detail))

struct session_protocol {
  static constexpr actor_kind kind = actor_kind::session;
  using mail = std::variant<ask<submit>, ask<abort_runs>, ask<patch_session>, ask<reset_session>,
                            ask<delete_session>, ask<import_session>, ask<resolve_approval>,
                            ask<restart_by_command>, model_report, tool_report, hook_report, script_report>;
  using handoff = std::variant<submit, abort_runs, delete_session, send_settled>;
};

} // namespace holdfast
