// One mechanism for every tool: the intent, the start and the result are each committed before what follows.
#include <algorithm>

#include "actors/session/moves.hpp"
#include "actors/tools/argument_parser.hpp"
#include "actors/tools/code_tools.hpp"
#include "actors/tools/inner_tools.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_parallel_calls = 16;

bool is_allowed(const session_step& s, const tool_spec& tool) {
  const auto& turn = *s.state.turn;
  if (tool.owner_only && !turn.claim.owner) return false;
  if (turn.restart_safe && tool.effect != effect_class::replay_safe) return false;
  if (tool.name != message_tool) return true;
  // A subagent speaks through its parent.
  if (is_subagent(s.state) && !turn.claim.owner) return false;
  // After an interruption, only the stored claim of a channel can vouch for the turn.
  if (turn.dispatch) return has_channel_authority(turn.claim, s.config);
  return turn.claim.owner || turn.claim.route;
}

/// In Code Mode, the model's `exec` is not the `exec` of a script.
result<const tool_spec*> tool_named(session_step& s, const std::string& name, bool nested) {
  if (const auto* control = !nested && in_code_mode(s) ? find_script_control(name) : nullptr) return control;
  const auto* tool = find_tool(s, name);
  if (!tool) return failure(error_code::not_found, fmt::format("There is no tool named \"{}\" here.", name));
  if (nested && !script_may_use(s, *tool))
    return failure(
        error_code::invalid,
        fmt::format("The call was not run: the script is restart-safe, and {} is not read-only.", name));
  return tool;
}

/// Null if it is no longer allowed.
const tool_spec* tool_of(const session_step& s, const call_row& call) {
  if (!is_script_control(call.handler)) return find_tool(s, call.name);
  return in_code_mode(s) ? find_script_control(call.name) : nullptr;
}

result<json::value> checked_arguments(const tool_spec* tool, const tool_call_block& call) {
  auto arguments = parse_arguments(tool->parameters, call.arguments);
  if (!arguments)
    return failure(error_code::invalid,
                   "The call was not run. Its arguments are wrong: " + arguments.error().message);
  return arguments;
}

void give_result(session_step& s, const open_call& call, std::string text, bool is_error,
                 const std::vector<attachment_block>& attachments = {}) {
  const auto& turn = *s.state.turn;
  const auto& row = call.row;
  // A script gets the whole of it, since cutting results down is what scripts are for.
  if (row.parent) answer_nested_call(s, call.ticket, text, is_error);
  text = clip_middle(std::move(text), s.config.max_result_bytes);
  s.note(turn.id, turn_event::tool_finished, is_error ? row.name + ", with an error" : row.name);
  s.publish(tool_event{ref_of(turn), tool_phase::result, row.block_id, row.name, {}, text, is_error});
  if (row.parent) return;
  entry result{.turn = turn.id, .role = speaker::tool, .source = provenance::tool};
  result.blocks.emplace_back(tool_result_block{row.block_id, row.name, std::move(text), is_error});
  result.blocks.append_range(attachments);
  append_entry(s, std::move(result));
}

void ask_tool_host(session_step& s, open_call& call, tool_operation operation) {
  call.in_flight = true;
  s.act(tool_request{operation, call.row, s.state.turn->claim, s.may_restart});
}

void start_call(session_step& s, open_call& call) {
  if (is_script_control(call.row.handler)) return start_control(s, call);
  if (call.row.parent) record_script_effect(s, call.row);
  if (run_inner_call(s, call)) return;
  set_stage(s, call, call_stage::started);
  s.note(call.row.turn, turn_event::tool_started, call.row.name);
  ask_tool_host(s, call, tool_operation::run);
}

/// May close the call.
void take_next_step(session_step& s, open_call& call, const tool_spec* tool) {
  if (call.in_flight || call.row.stage == call_stage::awaiting_approval ||
      call.row.stage == call_stage::delegated)
    return;
  if (call.row.stage == call_stage::started) {
    // An earlier owner began it. Recovery has already failed the turn if it is opaque.
    const bool checkable = call.row.effect == effect_class::checkable;
    if (!checkable && !tool)
      return fail_closed(s, fmt::format("the tool {} is no longer allowed", call.row.name));
    s.note(call.row.turn, turn_event::tool_started,
           call.row.name + (checkable ? ", to learn its outcome" : ", again"));
    return ask_tool_host(s, call, checkable ? tool_operation::settle : tool_operation::run);
  }
  if (!tool) return finish_call(s, call.row.id, "The call was not run: the tool is no longer allowed.", true);
  if (!authorize_call(s, call)) return;
  if (tool->prepares || s.config.tool_hook) return ask_tool_host(s, call, tool_operation::prepare);
  start_call(s, call);
}

/// Serves the calls from `first` on as one step's.
void run_calls_from(session_step& s, std::size_t first) {
  auto& calls = s.state.calls;
  for (std::size_t index = first; index < std::min(calls.size(), first + max_parallel_calls);) {
    const auto* tool = tool_of(s, calls[index].row);
    const bool ordered = tool && tool->ordered;
    if (ordered && index > first) return;
    const auto open_before = calls.size();
    take_next_step(s, calls[index], tool);
    if (calls.size() < open_before) continue;
    if (ordered) return;
    ++index;
  }
}

open_call* find_in_flight(session_state& state, call_id id) {
  auto* call = find_call(state, id);
  return call && call->in_flight ? call : nullptr;
}

} // namespace

tool_list allowed_tools(const session_step& s) {
  const auto& all = agent_policy_of(s)->tools;
  const auto allowed = [&](const tool_spec& tool) { return is_allowed(s, tool); };
  if (std::ranges::all_of(*all, allowed)) return all;
  std::vector<tool_spec> some;
  std::ranges::copy_if(*all, std::back_inserter(some), allowed);
  return std::make_shared<const std::vector<tool_spec>>(std::move(some));
}

tool_list tools_for(const session_step& s) {
  auto tools = allowed_tools(s);
  return in_code_mode(s) ? std::make_shared<const std::vector<tool_spec>>(code_mode_tools(*tools)) : tools;
}

const tool_spec* find_tool(const session_step& s, std::string_view name) {
  const auto* agent = agent_policy_of(s);
  if (!agent) return nullptr;
  const auto found = std::ranges::find(*agent->tools, name, &tool_spec::name);
  return found != agent->tools->end() && is_allowed(s, *found) ? &*found : nullptr;
}

open_call* find_call(session_state& state, call_id id) {
  const auto found = std::ranges::find(state.calls, id, [](const open_call& call) { return call.row.id; });
  return found == state.calls.end() ? nullptr : &*found;
}

void intend_call(session_step& s, const tool_call_block& call, std::optional<nesting> from) {
  const auto& turn = *s.state.turn;
  const auto tool = tool_named(s, call.name, from.has_value());
  auto arguments = tool.and_then([&](const tool_spec* found) { return checked_arguments(found, call); });
  s.publish(
      tool_event{ref_of(turn), tool_phase::start, call.id, call.name, arguments.value_or(json::object{})});
  open_call next{
      {.session = turn.session, .turn = turn.id, .run = turn.run, .block_id = call.id, .name = call.name}};
  if (from) {
    next.row.parent = from->control;
    next.ticket = from->ticket;
  }
  if (!arguments) return give_result(s, next, arguments.error().message, true);
  const auto& spec = **tool;
  next.row.id = s.new_id<call_id>();
  next.row.handler = spec.handler.empty() ? spec.name : spec.handler;
  next.row.effect = spec.effect;
  next.row.arguments = std::move(*arguments);
  next.row.leaves_traces = spec.leaves_traces;
  s.write(put(s.state.calls.emplace_back(std::move(next)).row));
  s.note(turn.id, turn_event::tool_intended, from ? call.name + ", by a script" : call.name);
}

void run_calls(session_step& s) {
  if (s.state.live.script) {
    // Nested calls come after all of the model's.
    run_calls_from(s, std::ranges::count_if(s.state.calls, std::not_fn(is_nested)));
    close_control(s);
  }
  if (!s.state.live.script) run_calls_from(s, 0);
}

void set_stage(session_step& s, open_call& call, call_stage stage) {
  call.row.stage = stage;
  call.approval_deadline.reset();
  s.write(put(call.row));
}

void finish_call(session_step& s, call_id id, std::string text, bool is_error,
                 const std::vector<attachment_block>& attachments) {
  auto closed = std::move(*find_call(s.state, id));
  std::erase_if(s.state.calls, [&](const open_call& call) { return call.row.id == id; });
  give_result(s, closed, std::move(text), is_error, attachments);
  auto& row = closed.row;
  if (!row.leaves_traces || row.stage != call_stage::started) return s.write(erase<call_row>(id));
  row.stage = call_stage::releasing;
  s.write(put(row));
  release_traces(s, row);
  s.state.releasing.push_back(std::move(row));
}

void release_traces(session_step& s, const call_row& call) {
  if (call.handler == script_worker_handler) s.act(end_script{{call.id.value}});
  s.act(tool_request{.operation = tool_operation::release, .call = call});
}

void decide(session_step& s, const tool_prepared& prepared) {
  auto* call = find_in_flight(s.state, prepared.call);
  if (!call || call->row.stage == call_stage::started || !s.state.is_running()) return;
  call->in_flight = false;
  call->row.evidence = prepared.evidence;
  start_call(s, *call);
  advance(s);
}

void decide(session_step& s, const tool_progress& progress) {
  if (const auto* call = find_call(s.state, progress.call))
    s.publish(tool_event{
        ref_of(*s.state.turn), tool_phase::update, call->row.block_id, call->row.name, {}, progress.text});
}

void decide(session_step& s, const tool_finished& finished) {
  auto* call = find_call(s.state, finished.call);
  // A result is true whoever asked for it, so one that an earlier life of this actor asked for counts too.
  if (!call || (!call->in_flight && call->row.stage != call_stage::started)) return;
  auto& turn = *s.state.turn;
  if (finished.restart_note && s.may_restart) {
    turn.restart_note = finished.restart_note;
    save_turn(s, turn);
  }
  if (finished.backgrounded) {
    adopt_command(s, call->row);
    call->row.leaves_traces = false;
  }
  finish_call(s, finished.call, finished.text, finished.is_error, finished.attachments);
  if (turn.restart_note && s.state.calls.empty()) end_for_restart(s);
  advance(s);
}

void decide(session_step& s, const tool_unknown& unknown) {
  const auto* call = find_in_flight(s.state, unknown.call);
  if (!call) return;
  fail_closed(s, fmt::format("the outcome of a call to {} is unknown ({})", call->row.name, unknown.reason));
  advance(s);
}

void decide(session_step& s, const tool_released& released) {
  if (std::erase_if(s.state.releasing, [&](const call_row& call) { return call.id == released.call; }) > 0)
    s.write(erase<call_row>(released.call));
}

} // namespace holdfast
