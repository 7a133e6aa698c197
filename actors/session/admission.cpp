// Accepting a message: one transaction holds its text, its claim and whatever must move with it.
#include <algorithm>

#include "actors/session/moves.hpp"

namespace holdfast {

namespace {

/// FNV-1a. It is stored, so it must not vary with the standard library.
std::int64_t fingerprint_of(const std::vector<block>& blocks) {
  std::uint64_t hash = 0xCBF29CE484222325;
  const auto mix = [&](std::string_view bytes) {
    for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  };
  for (const auto& part : blocks) {
    if (const auto* text = std::get_if<text_block>(&part)) mix(text->text);
    if (const auto* file = std::get_if<attachment_block>(&part)) mix(file->digest);
  }
  return static_cast<std::int64_t>(hash);
}

result<admission> repeat(session_step& s, const submit& message) {
  const auto& earlier = *message.earlier;
  // A chat provider may serve an update again with edited text. It is still the same message.
  const bool same = message.claim.source == turn_source::channel ||
                    (earlier.session == s.state.key && earlier.fingerprint == fingerprint_of(message.blocks));
  if (!same)
    return failure(
        error_code::conflict,
        fmt::format("the idempotency key \"{}\" was already used for another message", message.run));
  for (const auto& next : message.alongside) s.write(next);
  return admission{.fresh = false, .turn = earlier};
}

/// A hand-off is never refused, since its sender has already promised it.
std::optional<error> refusal_of(const session_step& s, const submit& message) {
  if (s.handed_off) return std::nullopt;
  if (!message.run || message.run.value.size() > max_key_bytes)
    return error{error_code::invalid, fmt::format("an idempotency key has 1 to {} bytes", max_key_bytes)};
  if (!agent_policy_of(s))
    return error{error_code::not_found,
                 fmt::format("there is no agent \"{}\" in the config", agent_of(s.state.key))};
  if (s.state.row && s.state.row->wedged)
    return error{error_code::invalid, "this subagent could not be recovered, and will not run again"};
  return std::nullopt;
}

std::optional<std::string> owning_plugin(const session_step& s) {
  for (const auto& [prefix, plugin] : s.config.session_owners)
    if (s.state.key.value.starts_with(prefix)) return plugin;
  return std::nullopt;
}

turn_row new_turn(session_step& s, const submit& message) {
  turn_row turn{.id = s.new_id<turn_id>(),
                .run = message.run,
                .session = s.state.key,
                .kind = message.kind,
                .fingerprint = fingerprint_of(message.blocks),
                .claim = message.claim,
                .options = message.options,
                .accepted_at = s.now};
  if (!turn.claim.plugin) turn.claim.plugin = owning_plugin(s);
  if (message.to_last_route && !turn.claim.route && s.state.row) turn.claim.route = s.state.row->last_route;
  return turn;
}

void update_session(session_step& s, const submit& message, turn_row& turn) {
  bool changed = !s.state.row;
  auto& row = row_of(s);
  if (changed && message.spawned_by) {
    row.parent = message.spawned_by->parent;
    row.depth = message.spawned_by->depth;
    row.label = message.spawned_by->label;
    row.options = message.options;
  }
  if (turn.claim.source == turn_source::channel && turn.claim.owner && row.last_route != turn.claim.route) {
    row.last_route = turn.claim.route;
    changed = true;
  }
  const bool awaited = message.ended_task && forget_task(s.state, *message.ended_task);
  // A subagent that was aborted or is wedged stays dead, whatever news reaches it.
  const bool abandoned = message.ended_task && !awaited && is_subagent(s.state);
  if (row.wedged || abandoned) turn.kind = turn_kind::note;
  if (changed || awaited) save_session(s);
}

bool interrupts(const session_step& s, const turn_row& turn) {
  return turn.kind == turn_kind::message && !s.handed_off && queue_mode_of(s, turn) == queue_mode::interrupt;
}

void make_way(session_step& s) {
  if (s.state.turn) abort_begun_turn(s);
  for (auto index = s.state.queue.size(); index-- > 0;)
    if (s.state.queue[index].row.kind == turn_kind::message) withdraw_queued(s, index);
}

bool can_begin_at_once(const session_step& s) {
  return s.permit && !s.state.turn && s.state.queue.empty();
}

/// Why there is no room for the message to wait, if it would have to.
std::optional<std::string> lack_of_room(const session_step& s, const submit& message, const turn_row& turn) {
  const bool full = s.state.queue.size() >= s.config.queue_cap && !interrupts(s, turn);
  // An interruption that ends a turn gives back what it takes.
  const bool crowded = s.all_queued_bytes >= s.config.max_queued_bytes && !can_begin_at_once(s) &&
                       !(s.state.turn && interrupts(s, turn));
  // A command must get through, since it may be what clears the queue.
  if (s.handed_off || (!full && !crowded) || is_instant_command(message.claim, message.blocks))
    return std::nullopt;
  if (full) return fmt::format("this session already has {} messages waiting", s.config.queue_cap);
  return "the gateway has no room for more waiting messages";
}

} // namespace

result<admission> decide(session_step& s, const submit& message) {
  if (message.earlier) return repeat(s, message);
  if (auto refused = refusal_of(s, message)) return std::unexpected{std::move(*refused)};
  if (message.ended_task && !is_own_task(s.state, *message.ended_task))
    return failure(error_code::not_found, "the session was deleted");
  auto turn = new_turn(s, message);
  if (const auto reason = lack_of_room(s, message, turn))
    return failure(error_code::unavailable, *reason + "; send it again later");

  update_session(s, message, turn);
  for (const auto& next : message.alongside) s.write(next);
  s.note(turn.id, turn_event::accepted, std::string{name_of(turn.claim.source)});
  auto blocks = message.blocks;
  if (continues_restored_work(s, message, turn)) {
    fail_restored_turn(s, turn, blocks);
  } else if (!run_command(s, turn, blocks)) {
    if (interrupts(s, turn)) make_way(s);
    if (can_begin_at_once(s) && turn.kind != turn_kind::note) {
      begin_turn(s, turn, blocks);
    } else {
      save_turn(s, turn);
      s.write(put(input_row{turn.id, blocks}));
      s.note(turn.id, turn_event::queued);
      s.state.queue.push_back({turn, std::make_shared<const std::vector<block>>(std::move(blocks))});
    }
  }
  advance(s);
  return admission{.fresh = true, .turn = std::move(turn)};
}

} // namespace holdfast
