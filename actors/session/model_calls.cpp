// Asking the model, and what its answer leads to. A model call is replay-safe, so only its result is stored.
#include "actors/session/moves.hpp"
#include "actors/session/silence_token.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr int max_overflows = 4;
/// Below this, the length of the context is no likely cause of a rejection.
constexpr std::int64_t min_long_context_tokens = 3000;

bool is_current(const session_state& state, call_id call) {
  return state.live.model && state.live.model->id == call;
}

/// Providers leave ids out and reuse them, but pair calls with results by them.
void make_ids_unique(session_step& s, std::vector<block>& blocks) {
  std::set<std::string, std::less<>> taken;
  for (const auto& earlier : s.state.context)
    for (const auto& part : earlier->blocks)
      if (const auto* call = std::get_if<tool_call_block>(&part)) taken.insert(call->id);
  for (auto& part : blocks)
    if (auto* call = std::get_if<tool_call_block>(&part);
        call && (call->id.empty() || !taken.insert(call->id).second))
      call->id = fmt::format("call_{}", s.serials.next());
}

/// Models pad a tool's name, or prefix it with the namespace of their chat template.
void normalize_tool_names(std::vector<block>& blocks) {
  constexpr std::string_view template_namespace = "functions.";
  for (auto& part : blocks) {
    if (auto* call = std::get_if<tool_call_block>(&part)) {
      const auto name = trim(call->name);
      call->name =
          std::string{name.substr(name.starts_with(template_namespace) ? template_namespace.size() : 0)};
    }
  }
}

/// Watchers get the text before the calls even if it came too fast to be streamed.
void publish_remaining_text(session_step& s, const std::string& text) {
  auto& live = s.state.live;
  const auto shown = std::exchange(live.shown, 0);
  if (text.size() > shown && !is_silence(text)) {
    const bool continues = shown > 0 && text.starts_with(live.streamed.substr(0, shown));
    s.publish(run_text{ref_of(*s.state.turn), text.substr(continues ? shown : 0), !continues});
  }
  live.streamed.clear();
}

void take_answer(session_step& s, const model_finished& answer) {
  auto& turn = *s.state.turn;
  ++turn.steps;
  turn.interrupted_at.reset();
  s.state.live.overflows = 0;
  entry said{.turn = turn.id,
             .role = speaker::assistant,
             .source = provenance::model,
             .model = answer.model,
             .usage = answer.usage,
             .blocks = answer.blocks,
             .request = answer.request};
  remove_silence_tokens(said.blocks);
  if (!calls_tools(said)) return complete_with_answer(s, std::move(said), answer.cut_short);
  make_ids_unique(s, said.blocks);
  normalize_tool_names(said.blocks);
  publish_remaining_text(s, text_of(said.blocks));
  deliver_interim_text(s, said);
  const auto stored = append_entry(s, std::move(said));
  save_turn(s, turn);
  for (const auto& part : stored->blocks)
    if (const auto* call = std::get_if<tool_call_block>(&part)) intend_call(s, *call);
}

} // namespace

void call_the_model(session_step& s) {
  auto& live = s.state.live;
  const auto& turn = *s.state.turn;
  take_steering(s);
  if (std::exchange(live.owes_restart_note, false))
    append_text(s, turn.id, speaker::system, provenance::guidance, restart_note(s.state));
  if (begin_compaction(s, false)) return;
  live.model = {s.new_id<call_id>(), s.steady_now + drain_patience_with_silence};
  s.note(turn.id, turn_event::model_called);
  auto context = fitted_context(s);
  s.act(call_model{
      .call = live.model->id,
      .session = turn.session,
      .run = turn.run,
      .options = options_of(s.state, turn),
      .claim = turn.claim,
      .context = std::move(context),
      .tools = tools_for(s),
      .accepts_empty_answer = accepts_empty_answer(s.state),
      .compacts_on_rejection = live.overflows == 0 && live.request_tokens >= min_long_context_tokens});
}

void decide(session_step& s, const model_text& more) {
  auto& live = s.state.live;
  if (!is_current(s.state, more.call)) return;
  live.model->silent_at.reset();
  if (live.model->summarizes || (more.text.empty() && !more.replace)) return;
  const bool retracts = more.replace && live.shown > 0;
  if (more.replace) {
    live.streamed.clear();
    live.shown = 0;
  }
  live.streamed += more.text;
  if (live.shown == 0) live.streamed.erase(0, measure_leading_silence_token(live.streamed));
  const auto visible_size = std::max(live.shown, find_possible_silence_token(live.streamed));
  if (visible_size == live.shown && !retracts) return;
  s.publish(run_text{ref_of(*s.state.turn), live.streamed.substr(live.shown, visible_size - live.shown),
                     live.shown == 0});
  live.shown = visible_size;
}

void decide(session_step& s, const model_finished& answer) {
  if (!is_current(s.state, answer.call)) return;
  const auto summarized = std::exchange(s.state.live.model, std::nullopt)->summarizes;
  add_usage(s.state.turn->usage, answer.usage);
  if (summarized)
    finish_compaction(s, *summarized, text_of(answer.blocks));
  else
    take_answer(s, answer);
  advance(s);
}

void decide(session_step& s, const model_failed& fault) {
  auto& live = s.state.live;
  if (!is_current(s.state, fault.call)) return;
  if (std::exchange(live.model, std::nullopt)->summarizes)
    live.summary_failed = true;
  else if (fault.context_overflow && ++live.overflows <= max_overflows)
    live.learned_window = live.request_tokens / 2;
  else
    fail_turn(s, turn_outcome::failed, fault.message);
  advance(s);
}

} // namespace holdfast
