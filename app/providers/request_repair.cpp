#include "app/providers/request_repair.hpp"

#include <ranges>

#include "app/providers/normalized_transcript.hpp"
#include "app/providers/repair_rules.hpp"

namespace holdfast {
namespace {

/// A request has up to 20 files, and each may be tried alone.
constexpr int max_repair_count = 40;

using digest_list = std::vector<std::string>;

/// Changes the options. Empty stands for a compaction.
using repair_guess = std::function<void(request_options&)>;

bool matches_rule(const repair_rule& rule, const provider_error& error) {
  return std::ranges::any_of(rule.phrases | std::views::split('|'),
                             [&](auto phrase) { return error.details.contains(std::string_view{phrase}); });
}

/// The index after the target's last answer. Its server has accepted all that comes before that answer.
std::size_t find_first_new_index(const model_prompt& prompt) {
  const auto from_answer = std::ranges::find_last_if(prompt.context, [&](const shared_entry& item) {
    return item->source == provenance::model && item->model == prompt.target.name;
  });
  return from_answer.empty() ? 0 : prompt.context.size() - from_answer.size() + 1;
}

/// Each list is a set of images and PDFs to leave out, smallest loss first.
std::vector<digest_list> list_attachment_guesses(const rejected_request& request,
                                                 const request_options& baseline, bool blames_attachments) {
  const auto& sent = request.prompt;
  const auto transcript = normalize_transcript(
      {.target = sent.target, .options = baseline, .context = sent.context, .attachments = sent.attachments});
  std::set<const attachment_block*> new_blocks;
  for (const auto& item : sent.context.subspan(find_first_new_index(sent)))
    for (const auto& part : item->blocks) new_blocks.insert(std::get_if<attachment_block>(&part));
  digest_list new_digests;
  digest_list old_digests;
  for (const auto& part : transcript.parts | std::views::reverse)
    if (part.attachment)
      (new_blocks.contains(part.attachment) ? new_digests : old_digests).push_back(part.attachment->digest);

  std::vector<digest_list> guesses;
  const bool blames_total =
      request.error.kind == provider_error_kind::payload_too_large ||
      request.error.mentions({"too many images", "number of images", "at most", "supports up to"});
  if (blames_total && !old_digests.empty()) guesses.push_back(old_digests);
  for (const auto& digest : new_digests) guesses.push_back({digest});
  if (new_digests.size() > 1) guesses.push_back(new_digests);
  if (blames_attachments && !blames_total)
    for (const auto& digest : old_digests) guesses.push_back({digest});
  if (!old_digests.empty() && new_digests.size() + old_digests.size() > 1) {
    old_digests.append_range(new_digests);
    guesses.push_back(std::move(old_digests));
  } else if (!old_digests.empty() && !blames_attachments) {
    guesses.push_back(std::move(old_digests));
  }
  return guesses;
}

void apply_strictest_profile(request_options& options) {
  options.profile.role_order = role_constraint::alternating;
  options.profile.tool_call_id_format = call_id_syntax::nine_alphanumeric;
  options.profile.requires_schema_types = options.profile.restricts_parameter_names = true;
  options.profile.supports_schema_patterns = false;
  options.record.omits_earlier_reasoning = true;
}

/// The tools of one MCP server at a time. They are named SERVER__TOOL.
void append_tool_guesses(std::vector<repair_guess>& guesses, std::span<const tool_spec> tools) {
  std::map<std::string_view, std::vector<std::string>> names_by_server;
  for (const auto& tool : tools)
    if (const auto separator_index = tool.name.find("__"); separator_index != std::string::npos)
      names_by_server[std::string_view{tool.name}.substr(0, separator_index)].push_back(tool.name);
  for (auto& names : names_by_server | std::views::values)
    guesses.emplace_back([names = std::move(names)](request_options& options) {
      options.profile.rejected_tools.insert_range(names);
    });
}

/// What no model has answered yet, then also the last answer, then everything. An error may be a passing one,
/// so the last two are tried only after an earlier turn has failed too. A refusal is billed, so it gets only
/// the first, on the same condition.
void append_text_guesses(std::vector<repair_guess>& guesses, const rejected_request& request) {
  const auto context = request.prompt.context;
  const auto get_source = [](const shared_entry& item) { return item->source; };
  const auto from_answer = std::ranges::find_last(context, provenance::model, get_source);
  const auto answer_position = from_answer.empty() ? 0 : from_answer.front()->position;
  const bool has_failed_turn = std::ranges::contains(from_answer.empty() ? context : std::span{from_answer},
                                                     provenance::notice, get_source);
  const bool is_refusal = request.error.kind == provider_error_kind::refusal;
  std::vector<std::int64_t> positions;
  if (has_failed_turn || !is_refusal) positions.push_back(answer_position + 1);
  if (has_failed_turn && !is_refusal) positions.insert(positions.end(), {answer_position, 0});
  for (const auto position : positions)
    guesses.emplace_back(
        [position](request_options& options) { options.record.rejected_from_position = position; });
}

std::vector<repair_guess> list_guesses(const rejected_request& request, const request_options& baseline) {
  const auto& error = request.error;
  const bool is_too_large = error.kind == provider_error_kind::payload_too_large;
  const bool blames_attachments =
      is_too_large || error.mentions({"image", "pdf", "file", "vision", "modal", "media"});
  const bool blames_text = error.mentions({"_policy", "content_filter", "content management", "exists risk",
                                           "sensitive", "inappropriate", "invalid_prompt", "high risk"});
  std::vector<repair_guess> guesses;
  if (error.kind == provider_error_kind::refusal) {
    append_text_guesses(guesses, request);
    return guesses;
  }
  for (auto& digests : list_attachment_guesses(request, baseline, blames_attachments))
    guesses.emplace_back([digests = std::move(digests)](request_options& options) {
      options.record.rejected_attachments.append_range(digests);
    });
  if (!is_too_large && !blames_text) guesses.emplace_back(apply_strictest_profile);
  if (error.mentions({"schema", "parameters", "grammar"})) append_tool_guesses(guesses, request.tools);
  if (is_too_large || (request.may_compact && !blames_text)) guesses.emplace_back();
  append_text_guesses(guesses, request);
  return guesses;
}

bool apply_matching_rule(repair_state& state, const rejected_request& request,
                         const std::string& rejected_body) {
  for (const auto& rule : list_repair_rules()) {
    if (!matches_rule(rule, request.error) || state.applied_rules.contains(&rule)) continue;
    auto options = state.options;
    rule.apply(options, request);
    if (request.encode_body(options) == rejected_body) continue;
    if (!rule.is_repeatable) state.applied_rules.insert(&rule);
    state.options = std::move(options);
    state.options_before_guess.reset();
    state.guess_count = 0;
    return true;
  }
  return false;
}

repair_outcome apply_next_guess(repair_state& state, const rejected_request& request,
                                const std::string& rejected_body) {
  if (!state.options_before_guess) state.options_before_guess = state.options;
  const auto& baseline = *state.options_before_guess;
  const auto baseline_body = request.encode_body(baseline);
  const auto guesses = list_guesses(request, baseline);
  while (state.guess_count < guesses.size()) {
    const auto& guess = guesses[state.guess_count++];
    if (!guess) return repair_outcome::needs_compaction;
    auto options = baseline;
    guess(options);
    if (const auto body = request.encode_body(options); body == rejected_body || body == baseline_body)
      continue;
    state.options = std::move(options);
    return repair_outcome::repaired;
  }
  return repair_outcome::not_repaired;
}

} // namespace

repair_outcome repair_request(repair_state& state, const rejected_request& request) {
  using enum provider_error_kind;
  const auto& error = request.error;
  const bool may_guess = error.kind == rejected || error.kind == payload_too_large || error.kind == refusal;
  // llama.cpp reports an error of the chat template with status 500.
  const bool may_name_cause = may_guess || error.kind == context_overflow ||
                              (error.kind == transient && !error.details.empty() && error.status <= 500) ||
                              (error.status == 404 && error.mentions({"v1/responses"}));
  if (may_name_cause && ++state.repair_count <= max_repair_count) {
    const auto rejected_body = request.encode_body(state.options);
    if (error.kind != refusal && apply_matching_rule(state, request, rejected_body))
      return repair_outcome::repaired;
    if (may_guess) return apply_next_guess(state, request, rejected_body);
  }
  return error.kind == context_overflow ? repair_outcome::needs_compaction : repair_outcome::not_repaired;
}

} // namespace holdfast
