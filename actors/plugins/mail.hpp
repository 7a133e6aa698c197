// What travels between the host, the keeper and the plugins' actors.
//
// The keeper is the plugins' supervisor, and runs none of their code. A plugin's actor runs nothing else, and
// holds nothing that leads to the gateway except the line, which can be cut. So a plugin that never returns
// can be left behind.
#pragma once

#include <mutex>

#include "messages/lifecycle.hpp"
#include "messages/plugin.hpp"

namespace holdfast {

/// Names one piece of mail for a plugin.
using ticket = strong<struct ticket_tag, std::uint64_t>;

/// One run of a plugin's set-up, and the actor that has its state.
struct life_id {
  std::size_t plugin{};
  int number{};
};

// -- To a plugin's actor -----------------------------------------------------------------------------------

struct run_set_up {};

struct switch_service {
  bool on{};
};

/// It has been replaced: it stops its service and its channel, and may still finish the calls that it holds.
struct retire {};

/// The answer to something that it asked.
struct continuation {
  std::function<void()> resume;
};

using plugin_mail =
    std::variant<run_set_up, switch_service, retire, continuation, gateway_event, channel_request,
                 ask<incoming_turn>, ask<pending_tool_call>, ask<finished_tool_call>, ask<tool_use>,
                 ask<model_question>, ask<interrupted_turn>>;

// -- To the keeper -----------------------------------------------------------------------------------------

/// Mail for a plugin, in whichever life is there when its turn comes.
struct plugin_call {
  std::size_t plugin{};
  /// Completes "in ...", as in "the tool x".
  std::string what;
  plugin_mail mail;
  duration timeout{};

  // The rest is only for mail that has an answer.
  ticket id;
  std::optional<cancellation> cancelled;
  /// The code is `restarting` if the plugin never saw the call.
  sink<error> fail;
  sink<std::string> progress;
};

struct call_answered {
  std::size_t plugin{};
  ticket id;
  /// Passes the answer on. Valid only while the call is open.
  std::function<void()> conclude;
};

struct call_progressed {
  std::size_t plugin{};
  ticket id;
  std::string text;
};

/// A handler has returned, so its actor can take more.
struct mail_handled {
  life_id life;
  std::optional<std::string> exception;
};

struct continuation_due {
  life_id life;
  continuation next;
};

/// Its state is destroyed, and its thread is free.
struct life_ended {
  life_id life;
};

/// Without a start, the channel is to stop receiving.
struct switch_channel {
  std::size_t plugin{};
  std::optional<start_channel> start;
};

struct channel_reported {
  std::size_t plugin{};
  channel_report report;
};

struct request_made {
  life_id life;
  gateway_request request;
};

struct keeper_alarm {};

using keeper_mail =
    std::variant<plugin_call, call_answered, call_progressed, mail_handled, continuation_due, life_ended,
                 switch_channel, channel_reported, request_made, gateway_health, keeper_alarm>;

/// The way to the keeper. Safe on any thread.
class keeper_line {
 public:
  /// Waits until the line is open, and is dropped once it is cut.
  void send(keeper_mail mail);
  void open(sink<keeper_mail> keeper);
  /// Nothing is on its way through when this returns.
  void cut();
  bool is_cut() const { return cut_; }
  ticket new_ticket() { return {++tickets_}; }

 private:
  /// Dropping mail can break a promise, which sends more.
  std::recursive_mutex mutex_;
  sink<keeper_mail> keeper_;
  std::vector<keeper_mail> early_;
  std::atomic<bool> cut_{false};
  std::atomic<std::uint64_t> tickets_{0};
};

} // namespace holdfast
