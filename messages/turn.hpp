// What is stored of a turn, from its admission to its tombstone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/address.hpp"
#include "messages/transcript.hpp"

namespace holdfast {

/// A place in a chat app.
struct chat_route {
  std::string channel;
  std::string conversation;
  /// A thread or topic, or empty.
  std::string thread;

  friend auto operator<=>(const chat_route&, const chat_route&) = default;
};
BOOST_DESCRIBE_STRUCT(chat_route, (), (channel, conversation, thread))

BOOST_DEFINE_ENUM_CLASS(turn_source, unknown, client, channel, plugin, schedule, session, task, restart)
BOOST_DEFINE_ENUM_CLASS(reply_mode, automatic, message_tool)

/// Where a turn's answer goes, in which mode and for whom. Fixed at admission.
struct delivery_claim {
  turn_source source{};
  /// Whether the requester is the gateway's owner, and so may use the owner's tools and commands.
  bool owner{};
  std::optional<reply_mode> mode;
  std::optional<chat_route> route;
  std::optional<std::string> requester;
  /// The chat provider's id of the message that began the turn.
  std::optional<std::string> source_message;
  /// Is handed a `turn_ended`.
  std::optional<address> report_to;
  /// The plugin that owns the session and decides how it is recovered.
  std::optional<std::string> plugin;
};
BOOST_DESCRIBE_STRUCT(delivery_claim, (),
                      (source, owner, mode, route, requester, source_message, report_to, plugin))

/// What a message does when it finds another turn running.
BOOST_DEFINE_ENUM_CLASS(queue_mode, followup, steer, collect, interrupt)

/// A turn's choice beats its session's, which beats the config.
struct turn_options {
  std::optional<std::string> model;
  std::optional<std::string> thinking;
  std::optional<std::string> extra_system_prompt;
  std::optional<duration> timeout;
  std::optional<queue_mode> queue;
};
BOOST_DESCRIBE_STRUCT(turn_options, (), (model, thinking, extra_system_prompt, timeout, queue))

BOOST_DEFINE_ENUM_CLASS(turn_kind,
                        message,      // a request, or a slash command
                        announcement, // news for the model, which answers it
                        note,         // news for the transcript; nobody answers
                        one_shot,     // a schedule's only firing, which has no next slot to wait for
                        continuation, // the restart sentinel: it runs in the boot after the one that made it
                        compaction    // shortens the context and says so
)

BOOST_DEFINE_ENUM_CLASS(turn_stage, queued, running, interrupted, ended)

BOOST_DEFINE_ENUM_CLASS(turn_outcome,
                        answered,     //
                        silent,       // deliberately
                        merged,       // it joined another turn, which answers for both
                        aborted,      //
                        failed,       // with a notice that names the cause
                        timed_out,    // likewise
                        failed_closed // with the resend notice
)

/// How far `before_agent_reply` got.
BOOST_DEFINE_ENUM_CLASS(hook_phase, calling, passed, handled_with_text, handled_silently)

/// A Code Mode script that runs or is parked.
struct live_script {
  script_id id;
  bool restart_safe{};
  /// The tools that it has begun and that are not replay-safe.
  std::vector<std::string> effects;
};
BOOST_DESCRIBE_STRUCT(live_script, (), (id, restart_safe, effects))

/// One accepted message. Once ended, the row is the tombstone of its run id.
struct turn_row {
  static constexpr table_layout table{.name = "turns", .fixed = 8};
  turn_id id;
  run_id run;
  session_key session;
  turn_kind kind{};
  /// Tells a repeat of the request from another request under the same run id.
  std::int64_t fingerprint{};
  delivery_claim claim;
  turn_options options;
  wall_time accepted_at;

  turn_stage stage{};
  lease_id owner;
  wall_time updated_at;
  std::optional<wall_time> started_at;
  /// Model calls answered so far.
  int steps{};
  std::optional<token_usage> usage;
  std::optional<hook_phase> hook;
  /// Once true, only replay-safe tools run for the rest of the turn.
  bool restart_safe{};
  std::vector<live_script> scripts;
  /// The turn asked for a restart, with this note, and ends as soon as its calls have.
  std::optional<std::string> restart_note;

  /// When the turn first lost its owner, as near as is known.
  std::optional<wall_time> interrupted_at;
  /// One id for all attempts to resume.
  std::optional<call_id> dispatch;
  int attempts{};

  std::optional<turn_outcome> outcome;
  /// With `reply`, the position of the answer or notice.
  transcript_id transcript;
  std::optional<std::int64_t> reply;
  std::optional<turn_id> merged_into;
};
BOOST_DESCRIBE_STRUCT(turn_row, (),
                      (id, run, session, kind, fingerprint, claim, options, accepted_at, stage, owner,
                       updated_at, started_at, steps, usage, hook, restart_safe, scripts, restart_note,
                       interrupted_at, dispatch, attempts, outcome, transcript, reply, merged_into))

/// A queued turn's message. It moves into the transcript when the turn begins.
struct input_row {
  static constexpr table_layout table{.name = "inputs"};
  turn_id turn;
  std::vector<block> blocks;
};
BOOST_DESCRIBE_STRUCT(input_row, (), (turn, blocks))

/// Handed to a claim's `report_to`.
struct turn_ended {
  static constexpr std::string_view tag = "turnEnded";
  run_id run;
  session_key session;
  turn_outcome outcome{};
  /// The answer or the notice.
  std::string text;
};
BOOST_DESCRIBE_STRUCT(turn_ended, (), (run, session, outcome, text))

} // namespace holdfast
