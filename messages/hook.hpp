// What sessions ask of plugins.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "messages/mail.hpp"
#include "messages/turn.hpp"

namespace holdfast {

struct hook_finished {
  turn_id turn;
  bool handled{};
  /// Handled without a reply means silence.
  std::optional<std::string> reply;
  /// Why a handler gave no verdict. It may have been a filter, so the turn fails closed.
  std::optional<std::string> fault;
};

/// What a plugin wants done with an interrupted turn of a session that it owns.
enum class owner_choice { resume, fail_closed, silence };

struct owner_decided {
  turn_id turn;
  owner_choice choice{};
};

using hook_report = std::variant<hook_finished, owner_decided>;

/// Runs the `before_agent_reply` handlers. Always reports, within their deadline.
struct call_reply_hook {
  turn_row turn;
  std::string body;
  sink<hook_report> report;
};

/// Asks `turn.claim.plugin`. Always reports; `fail_closed` if that plugin is missing or fails.
struct ask_session_owner {
  turn_row turn;
  sink<hook_report> report;
};

using hook_request = std::variant<call_reply_hook, ask_session_owner>;

} // namespace holdfast
