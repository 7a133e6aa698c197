// Scripts. The turn's row lists those that live, with their effects; their memory dies with the worker.
//
// A script runs only while its control, an `exec` or a `wait`, is open, and that gets its result only when no
// nested call is open. So at most one script runs, and a parked one has nothing under way.
#include <algorithm>

#include "actors/session/moves.hpp"
#include "actors/tools/arguments.hpp"
#include "actors/tools/code_tools.hpp"

namespace holdfast {

namespace {

constexpr std::string_view cut_off_by_restart = "The script was cut off by a restart.";
constexpr std::string_view lost_script_advice =
    "A script that a restart cut off had changed nothing, and cannot be continued. Do its work again.";

/// The script that the open control runs.
live_script& running_script(session_step& s) {
  return *std::ranges::find(s.state.turn->scripts, s.state.live.script->id, &live_script::id);
}

bool is_running(const session_state& state, script_id id) {
  return state.live.script && state.live.script->id == id && !state.live.script->stopped;
}

std::string json_text(std::string_view text) {
  return json::serialize(json::string{text});
}

/// Put together as text, so that the value reads exactly as the script wrote it.
std::string result_text(const script_stopped& end, const std::vector<std::string>& effects) {
  auto text = fmt::format(R"({{"status":"{}")", name_of(end.status));
  switch (end.status) {
    case script_status::completed:
      text += R"(,"value":)" + (end.text.empty() ? "null" : end.text);
      break;
    case script_status::waiting:
      text += fmt::format(R"(,"runId":"{}","reason":"yield")", end.script);
      break;
    case script_status::failed:
      text += fmt::format(R"(,"error":{},"code":"{}")", json_text(end.text), name_of(end.fault));
      if (!effects.empty()) text += R"(,"alreadyCalled":)" + json::serialize(to_json(effects));
      break;
  }
  if (!end.output.empty()) text += R"(,"output":)" + json_text(end.output);
  return text + '}';
}

void fail_control(session_step& s, call_id control, script_fault fault, std::string error) {
  finish_call(s, control,
              result_text({.status = script_status::failed, .text = std::move(error), .fault = fault}, {}),
              true);
}

void open_control(session_step& s, open_call& control, script_id script) {
  control.in_flight = true;
  set_stage(s, control, call_stage::started);
  s.note(control.row.turn, turn_event::tool_started, control.row.name);
  s.state.live.script = {script, control.row.id};
}

void begin_script(session_step& s, open_call& control) {
  auto& turn = *s.state.turn;
  if (turn.scripts.size() >= max_live_scripts)
    return fail_control(
        s, control.row.id, script_fault::call_limit,
        fmt::format("{} scripts are waiting already. Finish one with wait.", max_live_scripts));
  const auto id = s.new_id<script_id>();
  turn.scripts.push_back({id, turn.restart_safe || flag_argument(control.row.arguments, "restartSafe")});
  save_turn(s, turn);
  open_control(s, control, id);
  s.act(run_script{id, turn.session, std::string{text_argument(control.row.arguments, "code")},
                   allowed_tools(s)});
}

void continue_script(session_step& s, open_call& control) {
  const auto& scripts = s.state.turn->scripts;
  const auto found =
      std::ranges::find(scripts, text_argument(control.row.arguments, "runId"),
                        [](const live_script& script) { return std::to_string(script.id.value); });
  if (found == scripts.end())
    return fail_control(s, control.row.id, script_fault::unknown_run,
                        fmt::format("No script waits under this runId. {}",
                                    s.state.turn->dispatch ? lost_script_advice
                                                           : "A script ends with the turn that began it."));
  open_control(s, control, found->id);
  s.act(resume_script{found->id});
}

template <class Predicate>
void abandon_calls(session_step& s, std::string_view why, Predicate is_meant) {
  auto& calls = s.state.calls;
  for (auto call = std::ranges::find_if(calls, is_meant); call != calls.end();
       call = std::ranges::find_if(calls, is_meant))
    abandon_call(s, *call, why);
}

/// Stored like any release, so that the worker ends even if this actor dies just after the commit.
void end_worker(session_step& s, script_id script) {
  const auto& turn = *s.state.turn;
  const auto& row = s.state.releasing.emplace_back(call_row{.id = {script.value},
                                                            .session = turn.session,
                                                            .turn = turn.id,
                                                            .run = turn.run,
                                                            .name = "exec",
                                                            .handler = std::string{script_worker_handler},
                                                            .stage = call_stage::releasing});
  s.write(put(row));
  release_traces(s, row);
}

void stop_script(session_step& s, script_stopped end) {
  const bool parked = end.status == script_status::waiting;
  s.state.live.script->stopped = std::move(end);
  // What has begun is left to finish, so that the model is not told of a failure while an effect is under
  // way.
  if (!parked)
    abandon_calls(s, "The script had ended.",
                  [](const open_call& call) { return is_nested(call) && !has_begun(call.row); });
}

} // namespace

bool in_code_mode(const session_step& s) {
  const auto* agent = agent_policy_of(s);
  return agent && agent->code_mode;
}

void start_control(session_step& s, open_call& control) {
  if (control.row.handler == run_script_handler)
    begin_script(s, control);
  else
    continue_script(s, control);
}

bool script_may_use(session_step& s, const tool_spec& tool) {
  return tool.effect == effect_class::replay_safe || !running_script(s).restart_safe;
}

void record_script_effect(session_step& s, const call_row& call) {
  auto& effects = running_script(s).effects;
  if (call.effect == effect_class::replay_safe || std::ranges::count(effects, call.name) > 0) return;
  effects.push_back(call.name);
  save_turn(s, *s.state.turn);
}

void answer_nested_call(session_step& s, std::int64_t ticket, std::string text, bool is_error) {
  if (const auto& script = s.state.live.script)
    s.act(answer_script{script->id, ticket, std::move(text), is_error});
}

void close_control(session_step& s) {
  auto& running = s.state.live.script;
  if (!running || !running->stopped || std::ranges::any_of(s.state.calls, is_nested)) return;
  const auto status = running->stopped->status;
  auto text = result_text(*running->stopped, running_script(s).effects);
  if (status != script_status::waiting) {
    std::erase_if(s.state.turn->scripts, [&](const live_script& script) { return script.id == running->id; });
    save_turn(s, *s.state.turn);
  }
  finish_call(s, std::exchange(running, std::nullopt)->control, std::move(text),
              status == script_status::failed);
}

void end_scripts(session_step& s) {
  s.state.live.script.reset();
  for (const auto& script : std::exchange(s.state.turn->scripts, {})) end_worker(s, script.id);
}

std::optional<std::string> script_hazard(const session_step& s) {
  const auto& turn = *s.state.turn;
  if (std::ranges::any_of(turn.scripts, [](const live_script& script) { return !script.effects.empty(); }))
    return "a script that had begun to change things was cut off";
  if (std::ranges::none_of(turn.scripts, &live_script::restart_safe)) return std::nullopt;
  // The turn would go on with replay-safe tools alone, which can neither settle an effect nor send a reply.
  for (const auto& call : s.state.calls)
    if (has_begun(call.row) && call.row.effect != effect_class::replay_safe)
      return fmt::format("a restart-safe script was cut off, so its turn cannot settle a call to {}",
                         call.row.name);
  if (turn.claim.mode == reply_mode::message_tool)
    return "a restart-safe script was cut off, so its turn can no longer send a message";
  return std::nullopt;
}

void rebuild_without_scripts(session_step& s) {
  auto& turn = *s.state.turn;
  if (turn.scripts.empty()) return;
  turn.restart_safe |= std::ranges::any_of(turn.scripts, &live_script::restart_safe);
  // If only the actor died, the workers are still there.
  end_scripts(s);
  s.write(put(turn));
  abandon_calls(s, cut_off_by_restart, [](const open_call& call) {
    return is_nested(call) && call.row.stage != call_stage::awaiting_approval &&
           call.row.stage != call_stage::approved;
  });
  const auto control = std::ranges::find_if(s.state.calls, [](const open_call& call) {
    return is_script_control(call.row.handler) && has_begun(call.row);
  });
  if (control == s.state.calls.end()) return;
  // The model has seen nothing of an open `exec`, so its script simply runs again. A `wait` stays open
  // until its approvals are decided, since the model must hear of a denial.
  if (control->row.handler == run_script_handler || s.state.has_call(call_stage::awaiting_approval))
    set_stage(s, *control, call_stage::intended);
  else
    fail_control(s, control->row.id, script_fault::interrupted, std::string{lost_script_advice});
}

void refuse_lost_script(session_step& s, const call_row& denied) {
  abandon_calls(s, cut_off_by_restart, is_nested);
  fail_control(s, *denied.parent, script_fault::interrupted,
               fmt::format("{} The user denied its call to {}, so it was not continued.", cut_off_by_restart,
                           denied.name));
}

void decide(session_step& s, const script_called& called) {
  if (!is_running(s.state, called.script)) return;
  auto& script = *s.state.live.script;
  if (++script.calls <= max_nested_calls) {
    const auto& control = find_call(s.state, script.control)->row;
    intend_call(s, {fmt::format("{}.{}", control.block_id, called.ticket), called.name, called.arguments},
                nesting{control.id, called.ticket});
  } else {
    end_worker(s, script.id);
    stop_script(s, {script.id, script_status::failed,
                    fmt::format("The script made more than {} tool calls.", max_nested_calls),
                    script_fault::call_limit});
  }
  advance(s);
}

void decide(session_step& s, const script_stopped& stopped) {
  if (!is_running(s.state, stopped.script)) return;
  stop_script(s, stopped);
  advance(s);
}

} // namespace holdfast
