// OpenAI's Chat Completions API, and the many servers that imitate it.
#include "app/providers/model_protocol.hpp"
#include "app/providers/reasoning_details.hpp"
#include "app/providers/request_encoding.hpp"
#include "app/providers/tool_call_fragments.hpp"

namespace holdfast {
namespace {

// This API's provider blocks hold members to hand back: of the tool call before them, or else of the message.

/// Gemini accepts this for a call that another model made.
constexpr std::string_view placeholder_signature =
    R"(,"extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}})";

json::object encode_completions_tool(const tool_spec& tool, json::object schema) {
  json::object function{
      {"name", tool.name}, {"description", tool.description}, {"parameters", std::move(schema)}};
  return {{"type", "function"}, {"function", std::move(function)}};
}

void append_completions_input(std::string& body, const normalized_message& message) {
  body.append(R"(,{"role":")").append(name_of(message.role)).append(R"(","content":)");
  if (std::ranges::all_of(message.parts,
                          [](const message_part& part) { return part.kind == part_kind::text; })) {
    append_joined_text(body, message.parts, "\n\n");
    body += '}';
    return;
  }
  body += '[';
  for (const auto& part : message.parts) {
    if (part.kind == part_kind::text) {
      append_item(body, R"({"type":"text","text":)");
      append_quoted(body, part.content);
      body += '}';
      continue;
    }
    if (part.kind == part_kind::image) {
      append_item(body, R"({"type":"image_url","image_url":{"url":)");
    } else {
      append_item(body, R"({"type":"file","file":{"filename":)");
      append_quoted(body, part.attachment->name);
      body += R"(,"file_data":)";
    }
    append_data_url(body, part);
    body += "}}";
  }
  body += "]}";
}

void append_completions_answer(std::string& body, const normalized_message& message,
                               const model_profile& profile) {
  const auto has_member = [&](std::string_view quoted_key) {
    return std::ranges::any_of(message.parts, [&](const message_part& part) {
      return part.kind == part_kind::provider_data && part.content.starts_with(quoted_key);
    });
  };
  body += R"(,{"role":"assistant","content":)";
  append_joined_text(body, message.parts, "\n");
  if (profile.requires_reasoning_content_on_assistant_messages && !has_member(R"("reasoning_content")"))
    body += R"(,"reasoning_content":"")";
  bool is_in_call = false;
  for (const auto& part : message.parts) {
    if (part.kind == part_kind::provider_data) append_item(body, part.content);
    if (part.kind != part_kind::tool_call) continue;
    const bool is_first_call = !std::exchange(is_in_call, true);
    body += is_first_call ? R"(,"tool_calls":[{"id":)" : R"(},{"id":)";
    append_quoted(body, part.call_id);
    body.append(R"(,"type":"function","function":{"name":")")
        .append(part.tool_name)
        .append(R"(","arguments":)");
    append_quoted(body, part.content);
    body += '}';
    if (is_first_call && profile.requires_thought_signature && !has_member(R"("extra_content")"))
      body += placeholder_signature;
  }
  body += is_in_call ? "}]}" : "}";
}

void append_completions_results(std::string& body, const normalized_message& message) {
  for (const auto& part : message.parts) {
    body += R"(,{"role":"tool","tool_call_id":)";
    append_quoted(body, part.call_id);
    body += R"(,"content":)";
    append_quoted(body, part.content);
    body += '}';
  }
}

void append_completions_thinking(std::string& body, const model_prompt& prompt) {
  const auto& profile = prompt.options.profile;
  const auto level = get_thinking_level(prompt);
  if (!level) return;
  const auto effort = select_effort(prompt);
  const bool is_enabled = level != thinking_level::off;
  const auto format = profile.thinking_format;
  if (format == thinking_syntax::openrouter) {
    if (!effort.empty()) body += fmt::format(R"(,"reasoning":{{"effort":"{}"}})", effort);
  } else if (format == thinking_syntax::qwen) {
    body += fmt::format(R"(,"enable_thinking":{})", is_enabled);
  } else if (format == thinking_syntax::qwen_chat_template) {
    body += fmt::format(R"(,"chat_template_kwargs":{{"enable_thinking":{}}})", is_enabled);
  } else {
    if (format == thinking_syntax::together)
      body += fmt::format(R"(,"reasoning":{{"enabled":{}}})", is_enabled);
    else if (format != thinking_syntax::openai && !profile.always_thinks)
      body += fmt::format(R"(,"thinking":{{"type":"{}"}})", is_enabled ? "enabled" : "disabled");
    if (!effort.empty()) body += fmt::format(R"(,"reasoning_effort":"{}")", effort);
  }
}

outgoing_request encode_completions_request(const model_prompt& prompt) {
  const auto& profile = prompt.options.profile;
  const auto transcript = normalize_transcript(prompt);
  auto body = start_request_body(prompt, transcript);
  if (profile.supports_usage_in_streaming) body += R"(,"stream_options":{"include_usage":true})";
  if (const auto limit = select_output_limit(prompt))
    body += fmt::format(R"(,"{}":{})", name_of(profile.max_tokens_field), *limit);
  append_completions_thinking(body, prompt);
  if (profile.cache_control_format == cache_syntax::anthropic)
    body += R"(,"cache_control":{"type":"ephemeral"})";
  if (!prompt.tools.empty()) body.append(R"(,"tools":)").append(prompt.tools);
  body += R"(,"messages":[{"role":"system","content":)";
  append_quoted(body, prompt.system_quoted, prompt.system_tail);
  body += '}';
  for (const auto& message : transcript.messages) {
    if (message.role == speaker::assistant)
      append_completions_answer(body, message, profile);
    else if (message.role == speaker::tool)
      append_completions_results(body, message);
    else
      append_completions_input(body, message);
  }
  body += "]}";
  return make_post_request(prompt.target, "/chat/completions", make_bearer_headers(prompt.target),
                           std::move(body));
}

token_usage parse_completions_usage(json_slice counts) {
  const auto details = counts["prompt_tokens_details"];
  return {.input = counts["prompt_tokens"].integer().value_or(0),
          .output = counts["completion_tokens"].integer().value_or(0),
          .cache_read = details["cached_tokens"].integer().value_or(0),
          .cache_write = details["cache_write_tokens"].integer().value_or(0)};
}

class completions_decoder final : public event_decoder {
 public:
  explicit completions_decoder(std::string origin) : origin_(std::move(origin)) {}

  void decode(json_slice event, answer_draft& draft) override {
    event.for_each_member([&](std::string_view key, json_slice value) {
      if (key == "choices")
        value.for_each_item([&](json_slice choice) { read_choice(choice, draft); });
      else if (key == "usage" && value.is_object())
        draft.usage = parse_completions_usage(value);
      else if (key == "error" && value)
        draft.error = make_provider_error(value);
    });
  }

  void finish(answer_draft& draft) override {
    // Reasoning goes back under the name that it came with. The details include the plain text.
    if (!details_.is_empty()) {
      draft.blocks.emplace_back(
          provider_block{origin_, R"("reasoning_details":)" + details_.serialize_items()});
    } else if (!reasoning_content_.empty() || !reasoning_.empty()) {
      provider_block member{origin_,
                            reasoning_content_.empty() ? R"("reasoning":)" : R"("reasoning_content":)"};
      append_quoted(member.data, reasoning_content_.empty() ? reasoning_ : reasoning_content_);
      draft.blocks.emplace_back(std::move(member));
    }
    for (auto& call : calls_) {
      draft.blocks.emplace_back(std::move(call.block));
      if (!call.extra_content.empty())
        draft.blocks.emplace_back(provider_block{origin_, R"("extra_content":)" + call.extra_content});
    }
  }

 private:
  void read_choice(json_slice choice, answer_draft& draft) {
    choice.for_each_member([&](std::string_view key, json_slice value) {
      // A server that does not stream sends the whole message at once.
      if (key == "delta" || key == "message") return read_delta(value, draft);
      if (key != "finish_reason" || value.word().empty()) return;
      if (value.word() == "error" && !draft.error) draft.error = make_provider_error(choice["error"]);
      draft.apply_stop_reason(value.word());
    });
  }

  void read_delta(json_slice delta, answer_draft& draft) {
    delta.for_each_member([&](std::string_view key, json_slice value) {
      if (key == "content" || key == "refusal") {
        draft.has_refusal_text = draft.has_refusal_text || (key == "refusal" && !value.word().empty());
        value.append_to(draft.open_text());
        value.for_each_item([&](json_slice part) { part["text"].append_to(draft.open_text()); });
      } else if (key == "tool_calls") {
        value.for_each_item([&](json_slice fragment) { add_fragment(calls_, fragment); });
      } else if (key == "reasoning_content") {
        value.append_to(reasoning_content_);
      } else if (key == "reasoning") {
        value.append_to(reasoning_);
      } else if (key == "reasoning_details") {
        value.for_each_item([&](json_slice fragment) { details_.add_fragment(fragment); });
      }
    });
  }

  std::string origin_;
  std::vector<streamed_call> calls_;
  std::string reasoning_content_;
  std::string reasoning_;
  reasoning_details details_;
};

} // namespace

const model_protocol chat_completions{encode_completions_tool, encode_completions_request,
                                      make_decoder<completions_decoder>};

} // namespace holdfast
