// Hooks that answer "ping" without the model, keep groups off the web, and withhold confidential results.
#include <messages/plugin.hpp>

using namespace holdfast;

void set_up_house_rules(plugin& self) {
  self.before_agent_reply = [](const incoming_turn& turn) {
    return turn.text == "ping" ? reply_verdict{.handled = true, .reply = "pong"} : reply_verdict{};
  };

  self.before_tool_call = [](const pending_tool_call& pending) {
    const bool in_group = pending.call.session.value.contains(":group:");
    if (in_group && pending.call.name == "web_fetch")
      return tool_verdict{.refusal = "No browsing in groups."};
    return tool_verdict{};
  };

  self.after_tool_call = [](const finished_tool_call& finished) {
    if (!finished.outcome.text.contains("CONFIDENTIAL")) return finished.outcome;
    return tool_outcome{.text = "That is marked confidential.", .is_error = true};
  };
}

HOLDFAST_PLUGIN(set_up_house_rules)
