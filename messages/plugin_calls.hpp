// The messages between a plugin and the gateway. Each names the type of its answer.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/events.hpp"

namespace holdfast {

/// Says that nobody waits for a call's answer any more. Copies share it, on any thread.
class cancellation {
 public:
  void request() const { *requested_ = true; }
  bool is_requested() const { return *requested_; }

 private:
  std::shared_ptr<std::atomic<bool>> requested_ = std::make_shared<std::atomic<bool>>(false);
};

// -- What a plugin is asked --------------------------------------------------------------------------------

/// The default leaves the turn to the next plugin, and then to the model.
struct reply_verdict {
  bool handled{};
  /// Handled without a reply means silence.
  std::optional<std::string> reply;
};

/// A turn has begun, and the model has not been asked yet. It comes at most once for each turn.
struct incoming_turn {
  using response = reply_verdict;
  run_ref of;
  delivery_claim claim;
  std::string text;
};

/// The default lets the call run.
struct tool_verdict {
  /// What the model is told in place of a result.
  std::optional<std::string> refusal;
};

/// A call is allowed and approved, and has not begun. It can come again after a restart.
struct pending_tool_call {
  using response = tool_verdict;
  call_row call;
};

struct tool_outcome {
  std::string text;
  bool is_error{};
};

/// The answer replaces `outcome`, which has not been stored or shown yet.
struct finished_tool_call {
  using response = tool_outcome;
  call_row call;
  tool_outcome outcome;
};

/// The answer is the result. The error `unavailable` says that the call may or may not have taken effect; any
/// other error is a result that the model is shown.
struct tool_use {
  using response = std::string;
  /// Its arguments fit the tool's schema. Its id is the same on each repeat, and is a keyed tool's key.
  call_row call;
  delivery_claim claim;
  /// For a checkable tool: the call was interrupted, so see whether it took effect before doing it.
  bool look_first{};
  cancellation cancelled;
  /// Shows live output to watchers.
  sink<std::string> progress;
};

struct model_answer {
  /// Text, tool calls and provider data.
  std::vector<block> blocks;
  std::optional<token_usage> usage;
  /// The model stopped at its output limit.
  bool cut_short{};
};

/// The error `unavailable` is tried again; any other goes straight to the agent's fallback models.
struct model_question {
  using response = model_answer;
  run_ref of;
  std::string provider;
  /// Without the provider's name.
  std::string model;
  std::string system_prompt;
  /// Every tool call in it is followed by its result.
  std::vector<shared_entry> context;
  /// Never null.
  tool_list tools;
  std::optional<std::string> thinking;
  cancellation cancelled;
  /// Shows more of the answer to watchers. The answer still holds the whole text.
  sink<std::string> progress;
};

/// A turn of a session that the plugin owns was cut off, and would be safe to resume.
struct interrupted_turn {
  using response = owner_choice;
  turn_row turn;
};

// -- What a plugin may ask ---------------------------------------------------------------------------------

struct turn_accepted {
  run_id run;
  /// False if the key was known, and nothing new was started.
  bool fresh{};
};

/// Answered once the message is on disk. From then on it ends in an answer, a silence or a notice.
struct submit_turn {
  using response = turn_accepted;
  /// A whole key, or a name in the default agent.
  std::string session;
  std::string text;
  /// Sending the same message under the same key again, after a restart too, starts nothing new.
  std::string key;
  turn_options options;
  /// Lets the turn use the owner's tools and commands.
  bool as_owner{};
};

/// Answered when the run has ended, or at once if it already has.
struct await_turn {
  using response = run_ended;
  run_id run;
};

/// Answers whether the run was still going.
struct abort_turn {
  using response = bool;
  run_ref of;
};

/// Lets time pass on the gateway's clock, which is virtual in a test.
struct wait_for {
  using response = done;
  duration span{};
};

template <class Command>
struct gateway_ask {
  Command command;
  sink<result<typename Command::response>> then;
};

using gateway_request = std::variant<gateway_ask<submit_turn>, gateway_ask<await_turn>,
                                     gateway_ask<abort_turn>, gateway_ask<wait_for>>;

} // namespace holdfast
