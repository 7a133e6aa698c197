// Calls whose effect is a hand-off. It commits with the call's result or intent, so a crash cannot make two.
#include "actors/session/moves.hpp"
#include "actors/tools/inner_tools.hpp"

namespace holdfast {

namespace {

struct send_arguments {
  std::string session_key, message;
};
BOOST_DESCRIBE_STRUCT(send_arguments, (), (session_key, message))

result<std::string> send_to_session(session_step& s, const call_row& call, const send_arguments& wanted) {
  const auto target = parse_session_key(wanted.session_key, agent_of(s.state.key));
  if (!target) return std::unexpected{target.error()};
  if (*target == s.state.key || agent_of(*target) != agent_of(s.state.key))
    return failure(error_code::invalid, "Name another session of the same agent.");
  const run_id run{fmt::format("send:{}", call.id)};
  // Not as the owner, so the receiver cannot send on, and two sessions cannot keep each other going.
  s.hand_off(
      {actor_kind::session, target->value},
      submit{
          .run = run,
          .blocks = {text_block{fmt::format("Message from session {}:\n\n{}", s.state.key, wanted.message)}},
          .claim = {.source = turn_source::session},
          .kind = turn_kind::announcement});
  return json::serialize(json::object{{"status", "accepted"}, {"runId", run.value}});
}

} // namespace

bool run_inner_call(session_step& s, open_call& call) {
  const auto& row = call.row;
  result<std::string> outcome;
  if (row.handler == spawn_tool) {
    outcome = spawn_subagent(s, row);
  } else if (row.handler == send_tool) {
    outcome = from_json<send_arguments>(row.arguments).and_then([&](const auto& wanted) {
      return send_to_session(s, row, wanted);
    });
  } else if (row.handler == message_tool) {
    const auto sent = delegate_send(s, call);
    if (sent) return true;
    outcome = std::unexpected{sent.error()};
  } else {
    return false;
  }
  finish_call(s, row.id, outcome ? *outcome : outcome.error().message, !outcome);
  return true;
}

} // namespace holdfast
