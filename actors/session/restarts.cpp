// Restarts that a session asks for. The sentinel is a queued turn that may begin only in a later boot, so it
// runs once for the same reason that any turn does.
#include "actors/session/moves.hpp"
#include "actors/supervisor/rules.hpp"

namespace holdfast {

void leave_sentinel(session_step& s, const turn_row& asking, std::optional<std::string> prompt) {
  turn_row sentinel{.id = s.new_id<turn_id>(),
                    .run = {fmt::format("restart:{}", asking.id)},
                    .session = asking.session,
                    .kind = turn_kind::continuation,
                    .claim = asking.claim,
                    .options = asking.options,
                    .accepted_at = s.now};
  sentinel.claim.source = turn_source::restart;
  sentinel.claim.mode.reset();
  sentinel.claim.report_to.reset();
  std::vector<block> blocks;
  if (prompt) blocks.emplace_back(text_block{std::move(*prompt)});
  save_turn(s, sentinel);
  s.write(put(input_row{sentinel.id, blocks}));
  s.note(asking.id, turn_event::restart_requested);
  s.note(sentinel.id, turn_event::accepted, std::string{name_of(turn_source::restart)});
  auto& queue = s.state.queue;
  queue.insert(queue.begin(),
               {std::move(sentinel), std::make_shared<const std::vector<block>>(std::move(blocks)), true});
  request_restart(s, queue.front());
}

void end_for_restart(session_step& s) {
  const auto& turn = *s.state.turn;
  const auto note = turn.restart_note->empty() ? "" : fmt::format(" Your note: {}", *turn.restart_note);
  leave_sentinel(
      s, turn,
      fmt::format("The gateway has restarted, as you asked. Do not restart it again for the same reason. "
                  "Continue from where you were.{}",
                  note));
  end_turn(s, {turn_outcome::answered,
               append_text(s, turn.id, speaker::assistant, provenance::command, "Restarting the gateway.")});
}

void request_restart(session_step& s, const queued_turn& sentinel) {
  // Only an agent leaves itself something to continue with.
  s.act(
      stop_order{.cause = sentinel.blocks->empty() ? stop_cause::operator_request : stop_cause::agent_request,
                 .restart = true,
                 .reason = fmt::format("a restart was requested in {}", s.state.key)});
}

result<restart_timing> decide(session_step& s, const restart_by_command& request) {
  // First, since it binds a background command too.
  if (!s.may_restart)
    return failure(error_code::invalid,
                   fmt::format("agents have used up their {} restarts for this hour", restart_budget));
  const bool in_turn = find_call(s.state, request.call) != nullptr;
  const auto command =
      std::ranges::find(s.state.commands, task_id{request.call.value}, &background_command::id);
  if (!in_turn && command == s.state.commands.end())
    return failure(error_code::invalid, "a command that has been ended may not restart the gateway");
  if (!(in_turn ? s.state.turn->claim.owner : command->owner))
    return failure(error_code::invalid, "only the owner's turns may restart the gateway");
  if (!in_turn) return restart_timing::at_once;
  s.state.turn->restart_note = request.note;
  save_turn(s, *s.state.turn);
  return restart_timing::after_call;
}

} // namespace holdfast
