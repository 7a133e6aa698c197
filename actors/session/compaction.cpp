// Keeping the request inside the model's window. A summary is one more entry; nothing stored is changed.
#include <algorithm>
#include <ranges>
#include <span>

#include "actors/session/models.hpp"
#include "actors/session/moves.hpp"
#include "actors/session/withheld_entries.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::int64_t bytes_per_token = 4;
constexpr std::int64_t entry_overhead_bytes = 16;
/// About what a picture costs. A document is counted by its size, up to a point.
constexpr std::int64_t image_bytes = 1500 * bytes_per_token;
constexpr std::int64_t most_document_bytes = 25'000 * bytes_per_token;
constexpr std::size_t least_clip_bytes = 200;

using entries = std::span<const shared_entry>;

std::int64_t bytes_of(const block& part) {
  return std::visit(overloaded{
                        [](const text_block& text) { return std::ssize(text.text); },
                        [](const tool_call_block& call) { return std::ssize(call.arguments); },
                        [](const tool_result_block& result) { return std::ssize(result.text); },
                        [](const provider_block& opaque) { return std::ssize(opaque.data); },
                        [](const attachment_block& file) {
                          return file.media_type.starts_with("image/")
                                     ? image_bytes
                                     : std::min(file.size, most_document_bytes);
                        },
                    },
                    part);
}

std::int64_t tokens_of(const entry& item) {
  std::int64_t bytes = entry_overhead_bytes;
  for (const auto& part : item.blocks) bytes += bytes_of(part);
  return bytes / bytes_per_token;
}

std::int64_t tokens_of(entries items) {
  std::int64_t tokens = 0;
  for (const auto& item : items) tokens += tokens_of(*item);
  return tokens;
}

/// The system prompt and the tools, as last reported. Zero before the first answer.
std::int64_t find_fixed_tokens(const session_state& state) {
  for (const auto& item : state.context | std::views::reverse)
    if (item->request) return item->request->fixed_tokens;
  return 0;
}

/// Without the fixed tokens. The provider's last count beats an estimate from bytes, which is low for dense
/// scripts.
std::int64_t context_tokens(const session_state& state) {
  std::int64_t guessed = 0;
  std::int64_t counted = 0;
  for (const auto& item : state.context) {
    const auto tokens = tokens_of(*item);
    guessed += tokens;
    const bool is_current = item->usage && item->position > state.row->summary.value_or(0);
    counted = (is_current ? item->usage->input : counted) + tokens;
  }
  return std::max(guessed, counted - find_fixed_tokens(state));
}

/// What the context may take. The rest of the window is for the fixed tokens and the answer.
std::int64_t token_limit(const session_step& s, std::int64_t fixed_tokens) {
  auto window = agent_policy_of(s)->context_window;
  if (const auto model = options_of(s.state, *s.state.turn).model)
    window = window_of(s.config, *model).value_or(window);
  // The floor keeps an oversized tool list from forcing a summary at every step.
  const auto limit = std::max((window - fixed_tokens) * 4 / 5, window / 10);
  return std::min(limit, s.state.live.learned_window.value_or(window));
}

/// The longest tail within `tokens`, or else the shortest that there is. It never starts with a tool's
/// result, and is never just a note of the gateway's, such as the one that follows a request after a restart.
std::size_t start_of_tail(entries context, std::int64_t tokens) {
  auto start = context.size();
  for (auto index = context.size(); index-- > 0;) {
    tokens -= tokens_of(*context[index]);
    if (tokens < 0 && start < context.size()) break;
    const bool lone_note =
        index > 0 && start == context.size() && context[index]->source == provenance::guidance;
    if (context[index]->role != speaker::tool && !lone_note) start = index;
  }
  return start;
}

std::string as_plain_text(const entry& item, std::size_t max_bytes) {
  std::string text;
  for (const auto& part : item.blocks)
    text += std::visit(
        overloaded{
            [](const text_block& said) { return said.text + '\n'; },
            [](const tool_call_block& call) {
              return fmt::format("[calls {} {}]\n", call.name, call.arguments);
            },
            [](const tool_result_block& result) { return result.text + '\n'; },
            [](const attachment_block& file) { return fmt::format("[attached: {}]\n", file.name); },
            [](const provider_block&) { return std::string{}; },
        },
        part);
  const bool is_summary = item.source == provenance::summary;
  // The results of one step must fit into a request together. Anything else can wait for the next.
  return fmt::format("{}: {}\n", is_summary ? "earlier summary" : name_of(item.role),
                     clip_middle(std::move(text), item.role == speaker::tool ? max_bytes : max_bytes * 4));
}

/// A summary request that quoted these would be rejected too.
std::vector<bool> find_rejected_entries(entries context) {
  std::vector<bool> is_rejected(context.size());
  for (std::size_t index = 0; index < context.size(); ++index)
    if (const auto& request = context[index]->request; request && request->rejected_from_position)
      mark_withheld_entries(context, index, *request->rejected_from_position, is_rejected);
  return is_rejected;
}

shared_entry clipped(const shared_entry& item, std::size_t max_bytes) {
  if (tokens_of(*item) * bytes_per_token <= static_cast<std::int64_t>(max_bytes)) return item;
  auto copy = *item;
  for (auto& part : copy.blocks) {
    if (auto* result = std::get_if<tool_result_block>(&part))
      result->text = clip_middle(result->text, max_bytes);
    // The user's own words are never cut unseen: if they do not fit, the provider's refusal says so.
    if (auto* said = std::get_if<text_block>(&part); said && item->source != provenance::input)
      said->text = clip_middle(said->text, max_bytes);
  }
  return std::make_shared<const entry>(std::move(copy));
}

} // namespace

bool begin_compaction(session_step& s, bool forced) {
  const auto& context = s.state.context;
  const auto limit = token_limit(s, find_fixed_tokens(s.state));
  if (context.empty() || s.state.live.summary_failed || (!forced && context_tokens(s.state) <= limit))
    return false;
  const auto most = start_of_tail(context, forced ? 0 : limit / 4);

  // What does not fit into one request for a summary is left to the next. That request has no tools.
  const auto budget = static_cast<std::size_t>(token_limit(s, 0) * bytes_per_token * 3 / 4);
  std::string transcript;
  std::size_t replaced = 0;
  std::size_t covered_bytes = 0;
  const std::size_t summaries = context.front()->source == provenance::summary ? 1 : 0;
  const auto is_rejected = find_rejected_entries(context);
  for (std::size_t index = 0; index < most; ++index) {
    if (!is_rejected[index])
      transcript += as_plain_text(*context[index], std::max(budget / 8, least_clip_bytes));
    if (transcript.size() > budget && replaced > summaries) break;
    if (context[index + 1]->role == speaker::tool) continue;
    replaced = index + 1;
    covered_bytes = transcript.size();
  }
  if (replaced <= summaries) return false;
  transcript.resize(covered_bytes);

  const auto& turn = *s.state.turn;
  s.state.live.model = {s.new_id<call_id>(), s.steady_now + drain_patience_with_silence, replaced};
  s.note(turn.id, turn_event::model_called, "for a summary");
  const entry material{.role = speaker::user,
                       .blocks = {text_block{clip_middle(std::move(transcript), budget * 5 / 4)}}};
  s.act(call_model{.call = s.state.live.model->id,
                   .session = turn.session,
                   .run = turn.run,
                   .purpose = model_purpose::summarize,
                   .options = options_of(s.state, turn),
                   .claim = turn.claim,
                   .context = {std::make_shared<const entry>(material)},
                   .tools = agent_policy{}.tools});
  return true;
}

void finish_compaction(session_step& s, std::size_t replaced, const std::string& summary) {
  if (trim(summary).empty()) {
    s.state.live.summary_failed = true;
    return;
  }
  auto& context = s.state.context;
  auto& turn = *s.state.turn;
  auto& row = row_of(s);
  row.context_from = context[replaced]->position;
  row.summary = s.state.next_position;
  const request_record request{.fixed_tokens = find_fixed_tokens(s.state)};
  context.erase(context.begin(), context.begin() + static_cast<std::ptrdiff_t>(replaced));
  append_entry(s, {.turn = turn.id,
                   .role = speaker::system,
                   .source = provenance::summary,
                   .blocks = {text_block{summary}},
                   .request = request});
  if (turn.kind == turn_kind::compaction) ++turn.steps;
  save_turn(s, turn);
  save_session(s);
  s.note(turn.id, turn_event::compacted, fmt::format("{} entries", replaced));
}

std::vector<shared_entry> fitted_context(session_step& s) {
  const auto limit = token_limit(s, find_fixed_tokens(s.state));
  auto context = s.state.context;
  auto tokens = tokens_of(context);
  for (auto max_bytes = static_cast<std::size_t>(limit * bytes_per_token / 2); tokens > limit;
       max_bytes /= 2) {
    // Clip hard only as a last resort. With no summary to be had, the oldest entries go first.
    if (max_bytes < least_clip_bytes) break;
    std::ranges::transform(s.state.context, context.begin(),
                           [&](const auto& item) { return clipped(item, max_bytes); });
    tokens = tokens_of(context);
    if (s.state.live.summary_failed &&
        tokens_of(entries{context}.subspan(start_of_tail(context, 0))) <= limit / 2)
      break;
  }
  if (tokens > limit) {
    const auto start = start_of_tail(context, limit);
    const entry gap{.role = speaker::system,
                    .source = provenance::summary,
                    .at = context[start]->at,
                    .blocks = {text_block{"Earlier messages were left out, since they did not fit."}}};
    context.erase(context.begin(), context.begin() + static_cast<std::ptrdiff_t>(start));
    if (start > 0) context.insert(context.begin(), std::make_shared<const entry>(gap));
    tokens = tokens_of(context);
  }
  s.state.live.request_tokens = tokens;
  return context;
}

} // namespace holdfast
