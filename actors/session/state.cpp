#include <algorithm>

#include "actors/engine/earliest.hpp"
#include "actors/session/moves.hpp"

namespace holdfast {

namespace {

bool is_reply(const entry& item) {
  const bool spoken = item.source == provenance::model || item.source == provenance::hook ||
                      item.source == provenance::mirror;
  return spoken && !calls_tools(item);
}

void remember(session_state& state, const shared_entry& item) {
  state.next_position = item->position + 1;
  if (is_reply(*item)) state.last_reply = item;
  if (item->source == provenance::summary) {
    if (state.row->summary == item->position) state.context.insert(state.context.begin(), item);
  } else if (item->source != provenance::command && item->source != provenance::mirror) {
    state.context.push_back(item);
  }
}

std::string_view waiting_for(const session_state& state) {
  if (state.has_call(call_stage::awaiting_approval)) return "a turn waiting for an approval";
  if (state.has_call(call_stage::delegated)) return "a turn waiting for a message to be sent";
  if (state.live.waits_for_plugin) return "a turn waiting for a plugin";
  if (state.live.tools_recheck) return "a turn waiting for an MCP server to start";
  if (state.is_interrupted()) return "a turn waiting to be resumed";
  return state.calls.empty() ? "a turn waiting for the model" : "a turn running a tool";
}

std::int64_t queued_bytes(const session_state& state) {
  constexpr std::int64_t bookkeeping_bytes = 2048;
  std::int64_t bytes = 0;
  for (const auto& waiting : state.queue) {
    bytes += bookkeeping_bytes;
    if (const auto& prompt = waiting.row.options.extra_system_prompt) bytes += std::ssize(*prompt);
    for (const auto& part : *waiting.blocks)
      if (const auto* text = std::get_if<text_block>(&part)) bytes += std::ssize(text->text);
  }
  return bytes;
}

} // namespace

session_state restore_session(session_key key, stored_session stored) {
  session_state state{.key = std::move(key),
                      .row = std::move(stored.row),
                      .grants = std::move(stored.grants),
                      .archives = std::move(stored.archives),
                      .owner_seen_at = stored.owner_seen_at};
  for (auto& item : stored.entries) remember(state, std::make_shared<const entry>(std::move(item)));
  for (auto& turn : stored.turns) {
    if (turn.stage != turn_stage::queued) {
      state.turn = std::move(turn);
      continue;
    }
    const auto input = std::ranges::find(stored.inputs, turn.id, &input_row::turn);
    if (input == stored.inputs.end())
      throw std::runtime_error(fmt::format("turn {} has lost its input", turn.id));
    // A sentinel continues the turn that asked, so it goes before what was queued behind that turn.
    const auto place = turn.kind == turn_kind::continuation ? state.queue.begin() : state.queue.end();
    state.queue.insert(
        place, {std::move(turn), std::make_shared<const std::vector<block>>(std::move(input->blocks))});
  }
  for (auto& call : stored.calls) {
    if (call.stage == call_stage::releasing)
      state.releasing.push_back(std::move(call));
    else
      state.calls.push_back({std::move(call)});
  }
  for (auto& task : stored.tasks)
    if (task.runtime == task_runtime::cli)
      state.commands.push_back({task.id, std::move(task.run), task.claim.owner});
  return state;
}

activity activity_of(const session_state& state, gateway_phase phase) {
  const auto queued = queued_bytes(state);
  if (!state.turn) {
    if (state.queue.empty()) return {.doing = state.releasing.empty() ? "" : "cleaning up after a command"};
    if (state.queue.front().awaits_boot) return {.doing = "waiting for the restart", .queued_bytes = queued};
    return {.doing = "a turn waiting for a slot", .slot = slot_use::wanted, .queued_bytes = queued};
  }
  activity now{.doing = waiting_for(state), .queued_bytes = queued};
  if (phase >= gateway_phase::halting) return now;
  now.wake_at = earliest(state.live.deadline, state.live.tools_recheck);
  if (phase == gateway_phase::draining && state.live.model)
    now.wake_at = earliest(now.wake_at, state.live.model->silent_at);
  for (const auto& call : state.calls) now.wake_at = earliest(now.wake_at, call.approval_deadline);
  if (state.is_running()) {
    // The outbox holds the drain while it sends. A channel that is down must not.
    now.holds_drain = !state.has_call(call_stage::delegated) || state.has_call(call_stage::started);
    now.slot = slot_use::held;
  } else if (wants_to_resume(state)) {
    now.slot = slot_use::wanted;
    now.attempt = state.turn->attempts + 1;
    now.last_tried = state.turn->updated_at;
  }
  return now;
}

session_row& row_of(session_step& s) {
  if (!s.state.row)
    s.state.row = {.key = s.state.key,
                   .created_at = s.now,
                   .updated_at = s.now,
                   .transcript = s.new_id<transcript_id>()};
  return *s.state.row;
}

void save_session(session_step& s) {
  row_of(s).updated_at = s.now;
  s.write(put(*s.state.row));
}

void save_turn(session_step& s, turn_row& turn) {
  turn.owner = s.lease;
  turn.updated_at = s.now;
  s.write(put(turn));
}

shared_entry append_entry(session_step& s, entry next) {
  next.transcript = row_of(s).transcript;
  next.position = s.state.next_position;
  if (next.at == wall_time{}) next.at = s.now;
  s.write(put(next));
  auto stored = std::make_shared<const entry>(std::move(next));
  remember(s.state, stored);
  return stored;
}

shared_entry append_text(session_step& s, turn_id turn, speaker role, provenance source, std::string text) {
  return append_entry(
      s, {.turn = turn, .role = role, .source = source, .blocks = {text_block{std::move(text)}}});
}

const agent_policy* agent_policy_of(const session_step& s) {
  const auto found = s.config.agents.find(agent_of(s.state.key));
  return found == s.config.agents.end() ? nullptr : &found->second;
}

void override_options(turn_options& base, const turn_options& with) {
  boost::mp11::mp_for_each<members_of<turn_options>>([&](auto member) {
    const auto& given = with.*member.pointer;
    if (given) base.*member.pointer = given;
    if constexpr (requires { given->empty(); })
      if (given && given->empty()) (base.*member.pointer).reset();
  });
}

turn_options options_of(const session_state& state, const turn_row& turn) {
  auto options = state.row ? state.row->options : turn_options{};
  override_options(options, turn.options);
  return options;
}

queue_mode queue_mode_of(const session_step& s, const turn_row& turn) {
  return options_of(s.state, turn).queue.value_or(s.config.queue);
}

bool calls_tools(const entry& item) {
  return std::ranges::any_of(item.blocks,
                             [](const block& part) { return std::holds_alternative<tool_call_block>(part); });
}

void add_usage(std::optional<token_usage>& total, const std::optional<token_usage>& more) {
  if (more) (total ? *total : total.emplace()) += *more;
}

run_ref ref_of(const turn_row& turn) {
  return {turn.session, turn.run};
}

} // namespace holdfast
