// Anthropic's Messages API.
#include "app/providers/model_protocol.hpp"
#include "app/providers/request_encoding.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

// This API's provider blocks each hold one whole thinking block.

constexpr int min_thinking_budget = 1024;
constexpr std::string_view cache_mark = R"(,"cache_control":{"type":"ephemeral"})";
constexpr std::string_view binding_beta = "thinking-binding-controls-2026-08-01";

json::object encode_anthropic_tool(const tool_spec& tool, json::object schema) {
  return {{"name", tool.name}, {"description", tool.description}, {"input_schema", std::move(schema)}};
}

bool sends_block_binding(const model_profile& profile) {
  return profile.binds_thinking && !profile.uses_thinking_budget;
}

void append_anthropic_thinking(std::string& body, const model_prompt& prompt, int max_tokens) {
  const auto& profile = prompt.options.profile;
  const auto level = get_thinking_level(prompt).value_or(thinking_level::off);
  if (profile.uses_thinking_budget) {
    // By `thinking_level`. The budget is a part of `max_tokens`, so some of that is kept for the answer.
    constexpr std::array budgets{0, 1024, 2048, 8192, 16'384, 32'768, 32'768, 8192};
    const int budget = std::min(budgets.at(static_cast<std::size_t>(level)), max_tokens / 4 * 3);
    if (budget >= min_thinking_budget)
      body += fmt::format(R"(,"thinking":{{"type":"enabled","budget_tokens":{}}})", budget);
    return;
  }
  // A compaction or a new tool changes the prefix. The server then drops the blocks that are bound to the old
  // one.
  if (sends_block_binding(profile))
    body += R"(,"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}})";
  else if (level != thinking_level::off)
    body += R"(,"thinking":{"type":"adaptive"})";
  if (const auto effort = select_effort(prompt); !effort.empty() && effort != "none")
    body += fmt::format(R"(,"output_config":{{"effort":"{}"}})", effort == "minimal" ? "low" : effort);
}

void append_anthropic_part(std::string& body, const message_part& part) {
  switch (part.kind) {
    case part_kind::text:
      append_item(body, R"({"type":"text","text":)");
      append_quoted(body, part.content);
      break;
    case part_kind::image:
    case part_kind::pdf:
      append_item(body, part.kind == part_kind::image ? R"({"type":"image")" : R"({"type":"document")");
      body += R"(,"source":{"type":"base64","media_type":)";
      append_quoted(body, part.attachment->media_type);
      body.append(R"(,"data":")").append(part.content).append(R"("})");
      break;
    case part_kind::tool_call:
      append_item(body, R"({"type":"tool_use","id":)");
      append_quoted(body, part.call_id);
      body.append(R"(,"name":")").append(part.tool_name).append(R"(","input":)").append(part.content);
      break;
    case part_kind::tool_result:
      append_item(body, R"({"type":"tool_result","tool_use_id":)");
      append_quoted(body, part.call_id);
      body += R"(,"content":)";
      append_quoted(body, trim(part.content).empty() ? "(no output)" : part.content);
      if (part.is_error) body += R"(,"is_error":true)";
      break;
    case part_kind::provider_data:
      return append_item(body, part.content);
  }
  body += '}';
}

/// This API has two roles, and adjacent messages of one role become one message.
void append_anthropic_messages(std::string& body, const normalized_transcript& transcript) {
  std::string_view open_role;
  for (const auto& message : transcript.messages) {
    const std::string_view role = message.role == speaker::assistant ? "assistant" : "user";
    if (role != open_role) {
      if (!std::exchange(open_role, role).empty()) body += "]},";
      body.append(R"({"role":")").append(role).append(R"(","content":[)");
    }
    for (const auto& part : message.parts) append_anthropic_part(body, part);
  }
  // The next request finds all of this one in the cache.
  body.insert(body.size() - 1, cache_mark);
  body += "]}";
}

/// The config's headers may name other betas.
void add_beta_header(std::vector<http_header>& headers, std::string_view beta) {
  const auto existing =
      std::ranges::find(headers, "anthropic-beta", [](const auto& header) { return lowercase(header.name); });
  if (existing == headers.end())
    headers.push_back({"anthropic-beta", std::string{beta}});
  else
    existing->value.append(",").append(beta);
}

outgoing_request encode_anthropic_request(const model_prompt& prompt) {
  const auto& target = prompt.target;
  const auto transcript = normalize_transcript(prompt);
  auto body = start_request_body(prompt, transcript);
  const int max_tokens = select_output_limit(prompt).value();
  body.append(R"(,"max_tokens":)").append(std::to_string(max_tokens));
  append_anthropic_thinking(body, prompt, max_tokens);
  if (!prompt.tools.empty()) body.append(R"(,"tools":)").append(prompt.tools);
  // This mark lets all of an agent's sessions share the tools and the workspace's files.
  body.append(R"(,"system":[{"type":"text","text":)").append(prompt.system_quoted).append(cache_mark);
  if (!trim(prompt.system_tail).empty()) {
    body += R"(},{"type":"text","text":)";
    append_quoted(body, prompt.system_tail);
  }
  body += R"(}],"messages":[)";
  append_anthropic_messages(body, transcript);
  body += "]}";

  std::vector<http_header> headers{{"anthropic-version", "2023-06-01"}};
  if (const auto& key = target.provider->api_key.value; !key.empty()) headers.push_back({"x-api-key", key});
  const std::string_view base = target.provider->base_url.value;
  const auto* path = base.substr(0, base.find('?')).ends_with("/v1") ? "/messages" : "/v1/messages";
  auto request = make_post_request(target, path, std::move(headers), std::move(body));
  if (sends_block_binding(prompt.options.profile)) add_beta_header(request.headers, binding_beta);
  return request;
}

class anthropic_decoder final : public event_decoder {
 public:
  explicit anthropic_decoder(std::string origin) : origin_(std::move(origin)) {}

  void decode(json_slice event, answer_draft& draft) override {
    const auto type = event["type"].word();
    if (type == "content_block_delta") {
      read_delta(event, draft);
    } else if (type == "content_block_start") {
      open_block(event, draft);
    } else if (type == "content_block_stop") {
      close_thinking(draft);
    } else if (type == "message_start") {
      read_usage(event["message"]["usage"], draft);
    } else if (type == "message_delta") {
      read_usage(event["usage"], draft);
      if (const auto reason = event["delta"]["stop_reason"].word(); !reason.empty())
        draft.apply_stop_reason(reason);
    } else if (type == "message_stop") {
      draft.stage = stream_stage::closed;
    } else if (const auto error = event["error"]) {
      draft.error = make_provider_error(error);
    }
  }

 private:
  void open_block(json_slice event, answer_draft& draft) {
    const auto content = event["content_block"];
    const auto type = content["type"].word();
    if (type == "text") {
      content["text"].append_to(draft.open_text());
    } else if (type == "thinking") {
      thinking_ = content["thinking"].word();
      signature_ = content["signature"].word();
    } else if (type == "redacted_thinking") {
      draft.blocks.emplace_back(provider_block{origin_, std::string{content.raw()}});
    } else if (type == "tool_use") {
      const auto input = content["input"];
      bool given = false;
      input.for_each_member([&](auto /*key*/, auto /*value*/) { given = true; });
      call_indexes_[event["index"].integer().value_or(0)] = draft.blocks.size();
      draft.blocks.emplace_back(tool_call_block{content["id"].text(), content["name"].text(),
                                                given ? std::string{input.raw()} : ""});
    }
  }

  void read_delta(json_slice event, answer_draft& draft) {
    event["delta"].for_each_member([&](std::string_view key, json_slice value) {
      if (key == "text") value.append_to(draft.open_text());
      if (key == "thinking") thinking_ += value.word();
      if (key == "signature") signature_ += value.word();
      if (key != "partial_json") return;
      if (const auto found = call_indexes_.find(event["index"].integer().value_or(0));
          found != call_indexes_.end())
        value.append_to(std::get<tool_call_block>(draft.blocks[found->second]).arguments);
    });
  }

  /// The API refuses a thinking block without its signature, so one that was cut short is dropped.
  void close_thinking(answer_draft& draft) {
    if (!signature_.empty())
      draft.blocks.emplace_back(provider_block{
          origin_,
          fmt::format(R"({{"type":"thinking","thinking":"{}","signature":"{}"}})", thinking_, signature_)});
    thinking_.clear();
    signature_.clear();
  }

  /// Each count is a total so far, and `input_tokens` leaves out the cached part.
  void read_usage(json_slice counts, answer_draft& draft) {
    if (!counts.is_object()) return;
    auto usage = draft.usage.value_or(token_usage{});
    uncached_ = counts["input_tokens"].integer().value_or(uncached_);
    usage.output = counts["output_tokens"].integer().value_or(usage.output);
    usage.cache_read = counts["cache_read_input_tokens"].integer().value_or(usage.cache_read);
    usage.cache_write = counts["cache_creation_input_tokens"].integer().value_or(usage.cache_write);
    usage.input = uncached_ + usage.cache_read + usage.cache_write;
    draft.usage = usage;
  }

  std::string origin_;
  /// Both keep their escapes, so that they go back as they came.
  std::string thinking_;
  std::string signature_;
  /// From the stream's index to the draft's.
  std::map<std::int64_t, std::size_t> call_indexes_;
  std::int64_t uncached_{};
};

} // namespace

const model_protocol anthropic_messages{encode_anthropic_tool, encode_anthropic_request,
                                        make_decoder<anthropic_decoder>};

} // namespace holdfast
