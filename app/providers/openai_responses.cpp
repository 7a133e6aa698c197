// OpenAI's Responses API, with nothing stored at the provider: the transcript is the only state.
#include "app/providers/model_protocol.hpp"
#include "app/providers/request_encoding.hpp"

namespace holdfast {
namespace {

// This API's provider blocks each hold one encrypted reasoning item, or the `phase` member of the text before
// them.

json::object encode_responses_tool(const tool_spec& tool, json::object schema) {
  // Strict is the default here, and would make every optional parameter required.
  return {{"type", "function"},
          {"name", tool.name},
          {"description", tool.description},
          {"parameters", std::move(schema)},
          {"strict", false}};
}

void append_responses_input(std::string& body, const normalized_message& message) {
  append_item(body, R"({"role":")");
  body.append(name_of(message.role)).append(R"(","content":[)");
  for (const auto& part : message.parts) {
    if (part.kind == part_kind::text) {
      append_item(body, R"({"type":"input_text","text":)");
      append_quoted(body, part.content);
    } else if (part.kind == part_kind::image) {
      append_item(body, R"({"type":"input_image","detail":"auto","image_url":)");
      append_data_url(body, part);
    } else {
      append_item(body, R"({"type":"input_file","filename":)");
      append_quoted(body, part.attachment->name);
      body += R"(,"file_data":)";
      append_data_url(body, part);
    }
    body += '}';
  }
  body += "]}";
}

bool is_reasoning_item(const message_part& part) {
  return part.kind == part_kind::provider_data && part.content.starts_with('{');
}

void append_responses_items(std::string& body, std::span<const message_part> parts) {
  // Reasoning that led to nothing is rejected.
  const auto last_output = std::ranges::find_last_if(
      parts, [](const message_part& part) { return part.kind != part_kind::provider_data; });
  for (auto part = parts.begin(); part <= last_output.begin(); ++part) {
    if (is_reasoning_item(*part)) {
      append_item(body, part->content);
    } else if (part->kind == part_kind::text) {
      append_item(body, R"({"type":"message","role":"assistant","content":)");
      append_quoted(body, part->content);
      if (const auto next = part + 1;
          next != parts.end() && next->kind == part_kind::provider_data && !is_reasoning_item(*next))
        append_item(body, next->content);
      body += '}';
    } else if (part->kind == part_kind::tool_call) {
      append_item(body, R"({"type":"function_call","call_id":)");
      append_quoted(body, part->call_id);
      body.append(R"(,"name":")").append(part->tool_name).append(R"(","arguments":)");
      append_quoted(body, part->content);
      body += '}';
    } else if (part->kind == part_kind::tool_result) {
      append_item(body, R"({"type":"function_call_output","call_id":)");
      append_quoted(body, part->call_id);
      body += R"(,"output":)";
      append_quoted(body, part->content);
      body += '}';
    }
  }
}

outgoing_request encode_responses_request(const model_prompt& prompt) {
  const auto& target = prompt.target;
  const auto transcript = normalize_transcript(prompt);
  auto body = start_request_body(prompt, transcript);
  body += R"(,"store":false)";
  if (const auto limit = select_output_limit(prompt))
    body += fmt::format(R"(,"max_output_tokens":{})", *limit);
  const auto effort = select_effort(prompt);
  if (!effort.empty()) body += fmt::format(R"(,"reasoning":{{"effort":"{}"}})", effort);
  const auto& profile = prompt.options.profile;
  if (profile.supports_reasoning_replay &&
      (!effort.empty() || target.model.reasoning || profile.always_thinks))
    body += R"(,"include":["reasoning.encrypted_content"])";
  if (!prompt.tools.empty()) body.append(R"(,"tools":)").append(prompt.tools);
  body += R"(,"instructions":)";
  append_quoted(body, prompt.system_quoted, prompt.system_tail);
  body += R"(,"input":[)";
  for (const auto& message : transcript.messages) {
    if (message.role == speaker::assistant || message.role == speaker::tool)
      append_responses_items(body, message.parts);
    else
      append_responses_input(body, message);
  }
  body += "]}";
  return make_post_request(target, "/responses", make_bearer_headers(target), std::move(body));
}

class responses_decoder final : public event_decoder {
 public:
  explicit responses_decoder(std::string origin) : origin_(std::move(origin)) {}

  void decode(json_slice event, answer_draft& draft) override {
    const auto type = event["type"].word();
    if (type == "response.output_text.delta" || type == "response.refusal.delta") {
      if (!std::exchange(in_message_, true)) draft.blocks.emplace_back(text_block{});
      draft.has_refusal_text = draft.has_refusal_text || type == "response.refusal.delta";
      event["delta"].append_to(draft.open_text());
    } else if (type == "response.output_item.done") {
      read_item(event["item"], draft);
    } else if (type == "response.completed" || type == "response.incomplete") {
      read_end(event["response"], draft);
    } else if (type == "response.failed") {
      draft.error = make_provider_error(event["response"]["error"]);
    } else if (const auto error = event["error"]; error || type == "error") {
      draft.error = make_provider_error(error ? error : event);
    }
  }

 private:
  /// A finished item is whole, so the fragments of calls need no reading.
  void read_item(json_slice item, answer_draft& draft) {
    items_read_ = true;
    const auto type = item["type"].word();
    if (type == "function_call") {
      draft.blocks.emplace_back(
          tool_call_block{item["call_id"].text(), item["name"].text(), item["arguments"].text()});
    } else if (type == "message") {
      read_message(item, draft);
    } else if (const auto sealed = item["encrypted_content"]; type == "reasoning" && !sealed.word().empty()) {
      // Its id is left out, because the provider would look for it among stored items.
      const auto summary = item["summary"];
      draft.blocks.emplace_back(
          provider_block{origin_, fmt::format(R"({{"type":"reasoning","summary":{},"encrypted_content":{}}})",
                                              summary.is_array() ? summary.raw() : "[]", sealed.raw())});
    }
  }

  void read_message(json_slice item, answer_draft& draft) {
    if (!std::exchange(in_message_, false)) {
      draft.blocks.emplace_back(text_block{});
      item["content"].for_each_item([&](json_slice part) {
        draft.has_refusal_text = draft.has_refusal_text || part["refusal"].is_string();
        for (const auto* key : {"text", "refusal"}) part[key].append_to(draft.open_text());
      });
    }
    if (const auto phase = item["phase"]; phase.is_string() && !draft.open_text().empty())
      draft.blocks.emplace_back(provider_block{origin_, fmt::format(R"("phase":{})", phase.raw())});
  }

  void read_end(json_slice response, answer_draft& draft) {
    if (!items_read_) response["output"].for_each_item([&](json_slice item) { read_item(item, draft); });
    if (const auto reason = response["incomplete_details"]["reason"].word(); !reason.empty())
      draft.apply_stop_reason(reason);
    draft.stage = stream_stage::closed;
    if (const auto counts = response["usage"]; counts.is_object())
      draft.usage = {
          .input = counts["input_tokens"].integer().value_or(0),
          .output = counts["output_tokens"].integer().value_or(0),
          .cache_read = counts["input_tokens_details"]["cached_tokens"].integer().value_or(0),
          .cache_write = counts["input_tokens_details"]["cache_write_tokens"].integer().value_or(0)};
  }

  std::string origin_;
  /// A message's text has been streamed, and its item has not ended yet.
  bool in_message_{};
  bool items_read_{};
};

} // namespace

const model_protocol openai_responses{encode_responses_tool, encode_responses_request,
                                      make_decoder<responses_decoder>};

} // namespace holdfast
