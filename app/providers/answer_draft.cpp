#include "app/providers/answer_draft.hpp"

#include <bit>

#include "messages/text.hpp"

namespace holdfast {
namespace {

/// Leaves off a last character that the next fragment has yet to complete.
std::string_view trim_incomplete_character(std::string_view text) {
  for (std::size_t length = 1; length <= std::min<std::size_t>(3, text.size()); ++length) {
    const auto lead = static_cast<unsigned char>(text[text.size() - length]);
    const auto needed = static_cast<std::size_t>(std::countl_one(lead));
    if (needed == 1) continue;
    const bool surrogate =
        length == 3 && lead == 0xED && static_cast<unsigned char>(text[text.size() - 2]) >= 0xA0;
    return needed > length || surrogate ? text.substr(0, text.size() - length) : text;
  }
  return text;
}

/// Llama models write a call as bare JSON when their server does not parse it.
bool is_json_tool_call(std::string_view text, std::span<const std::string> tool_names) {
  const auto value = json_slice::whole(text);
  const auto call = value["function"].is_object() ? value["function"] : value;
  return (call["arguments"] || call["parameters"]) && std::ranges::contains(tool_names, call["name"].word());
}

bool may_become_json_tool_call(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('{')) return false;
  const auto members = trim(text.substr(1));
  return std::ranges::any_of(
      std::array<std::string_view, 2>{R"("name")", R"("type")"},
      [&](std::string_view key) { return members.starts_with(key) || key.starts_with(members); });
}

bool is_tool_call_block(const block& part) {
  return std::holds_alternative<tool_call_block>(part);
}

} // namespace

std::string& answer_draft::open_text() {
  if (blocks.empty() || !std::holds_alternative<text_block>(blocks.back())) blocks.emplace_back(text_block{});
  return std::get<text_block>(blocks.back()).text;
}

void answer_draft::apply_stop_reason(std::string_view reason) {
  stage = stream_stage::answered;
  const auto name = lowercase(reason);
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::contains(names, name);
  };
  is_truncated = is_one_of({"length", "max_tokens", "max_output_tokens"});
  if (error || is_truncated ||
      is_one_of({"stop", "end_turn", "stop_sequence", "tool_calls", "tool_call", "tool_use", "function_call",
                 "eos", "eos_token", "end", "complete", "completed"}))
    return;
  if (is_one_of({"refusal", "content_filter", "content_filtered", "safety", "sensitive", "recitation",
                 "prohibited_content"}) ||
      name.starts_with("content_filter"))
    error = {provider_error_kind::refusal, "declined to answer, or its content filter blocked the answer"};
  else if (is_one_of({"model_context_window_exceeded", "model_length"}))
    error = {provider_error_kind::context_overflow, "cannot take a conversation this long"};
  else
    error = {provider_error_kind::transient,
             fmt::format("stopped before its answer was complete: {}", reason)};
}

text_delta answer_draft::pop_text_delta() {
  const auto retraction_count = stream_filter_.get_retraction_count();
  for (auto index = fed_block_index_; index < blocks.size(); ++index) {
    const auto* part = std::get_if<text_block>(&blocks[index]);
    if (!part || part->text.empty()) continue;
    if (std::exchange(fed_block_index_, index) != index && std::exchange(fed_bytes_, 0) > 0)
      stream_filter_.feed("\n");
    const auto added = trim_incomplete_character(std::string_view{part->text}.substr(fed_bytes_));
    fed_bytes_ += added.size();
    stream_filter_.feed(valid_utf8(added));
  }
  const bool replaces =
      stream_filter_.get_retraction_count() != retraction_count && std::exchange(reported_bytes_, 0) > 0;
  const auto& visible = stream_filter_.get_visible_text();
  if (reported_bytes_ == 0 && (trim(visible).empty() || may_become_json_tool_call(visible)))
    return {"", replaces};
  return {visible.substr(std::exchange(reported_bytes_, visible.size())), replaces};
}

void answer_draft::finalize_blocks(std::span<const std::string> tool_names) {
  bool has_call_as_text = false;
  const auto finalize_block =
      overloaded{[&](text_block& part) {
                   answer_text_filter filter;
                   filter.feed(valid_utf8(part.text));
                   filter.finish();
                   const bool is_json_call = is_json_tool_call(filter.get_visible_text(), tool_names);
                   has_call_as_text = has_call_as_text || is_json_call || filter.has_tool_call_markup();
                   part.text = is_json_call ? "" : filter.get_visible_text();
                 },
                 [](provider_block& opaque) { opaque.data = valid_utf8(opaque.data); },
                 [this](tool_call_block& call) {
                   call.id = valid_utf8(call.id);
                   call.name = call.name.empty() ? "unnamed" : valid_utf8(call.name);
                   // A call that was cut before its arguments must not pass for one that has none.
                   call.arguments = trim(call.arguments).empty() ? (is_truncated ? "{" : "{}")
                                                                 : valid_utf8(call.arguments);
                 },
                 [](auto& /*never_streamed*/) {}};
  for (auto& item : blocks) std::visit(finalize_block, item);
  std::erase_if(blocks, [&](const block& item) {
    const auto* part = std::get_if<text_block>(&item);
    return (part && part->text.empty()) || (has_refusal_text && is_tool_call_block(item));
  });
  // Such a call is never run: the model may only be quoting a page or a file.
  if (has_call_as_text && !tool_names.empty() && std::ranges::none_of(blocks, is_tool_call_block))
    error = {provider_error_kind::tool_call_as_text,
             "wrote a tool call as text, so it was not run; check that its server parses tool calls"};
}

bool answer_draft::is_empty() const {
  return std::ranges::all_of(blocks, [](const block& item) {
    const auto* part = std::get_if<text_block>(&item);
    return part ? trim(part->text).empty() : !is_tool_call_block(item);
  });
}

} // namespace holdfast
