#include "app/providers/repair_rules.hpp"

#include <charconv>

#include "messages/text.hpp"

namespace holdfast {
namespace {

constexpr int min_repaired_output_tokens = 4096;
/// Each costs a request, so after this many, all tools of that MCP server are left out.
constexpr int max_rejected_tools_per_server = 8;

void omit_earlier_reasoning(request_options& options, const rejected_request& /*request*/) {
  options.record.omits_earlier_reasoning = true;
}

template <auto Member, auto Value>
void set_profile_value(request_options& options, const rejected_request& /*request*/) {
  options.profile.*Member = Value;
}

void reject_thinking_level(request_options& options, const rejected_request& request) {
  if (request.prompt.thinking) options.profile.rejected_levels.insert(*request.prompt.thinking);
}

void switch_to_responses(request_options& options, const rejected_request& /*request*/) {
  if (options.profile.api != model_api::openai_completions) return;
  options.profile.api = model_api::openai_responses;
  options.profile.rejected_levels.clear();
}

void switch_token_field(request_options& options, const rejected_request& request) {
  if (!request.error.mentions({"unsupported", "not supported", "unrecognized", "unknown", "extra"})) return;
  auto& field = options.profile.max_tokens_field;
  field = field == token_limit_field::max_tokens ? token_limit_field::max_completion_tokens
                                                 : token_limit_field::max_tokens;
}

void lower_output_limit(request_options& options, const rejected_request& request) {
  const auto limit = select_output_limit(request.prompt);
  if (!limit || *limit <= min_repaired_output_tokens) return;
  // After an overflow, the limit depends on this context, and is not remembered.
  auto& target = request.error.kind == provider_error_kind::context_overflow
                     ? options.max_output_tokens
                     : options.profile.max_output_tokens;
  target = std::max(*limit / 2, min_repaired_output_tokens);
}

void limit_tool_count(request_options& options, const rejected_request& request) {
  if (request.error.mentions({"tools", "functions"}))
    options.profile.max_tools = std::min(options.profile.max_tools, 128);
}

void omit_rejected_tool(request_options& options, const rejected_request& request) {
  const auto name = find_rejected_tool(request.error, request.tool_names);
  if (!name) return;
  auto& rejected_tools = options.profile.rejected_tools;
  rejected_tools.insert(*name);
  const auto separator_index = name->find("__");
  if (separator_index == std::string::npos) return;
  const auto has_same_server = [prefix = name->substr(0, separator_index + 2)](const std::string& other) {
    return other.starts_with(prefix);
  };
  if (std::ranges::count_if(rejected_tools, has_same_server) >= max_rejected_tools_per_server)
    std::ranges::copy_if(request.tool_names, std::inserter(rejected_tools, rejected_tools.end()),
                         has_same_server);
}

constexpr repair_rule repair_rule_table[] = {
    {"invalid `signature`|invalid signature|bound to a different|invalid_encrypted_content|encrypted content|"
     "corrupted thought signature|blocks in the latest assistant message|of type 'reasoning'",
     omit_earlier_reasoning},
    {"block_binding|anthropic-beta|invalid beta flag",
     set_profile_value<&model_profile::binds_thinking, false>},
    {"thinking.type.enabled", set_profile_value<&model_profile::uses_thinking_budget, false>},
    {"adaptive", set_profile_value<&model_profile::uses_thinking_budget, true>},
    {"thought_signature|thought signature",
     set_profile_value<&model_profile::requires_thought_signature, true>},
    {"must be passed back|reasoning_content is missing|missing `reasoning_content`",
     set_profile_value<&model_profile::requires_reasoning_content_on_assistant_messages, true>},
    {"effort|does not support thinking|enable_thinking|'thinking'|\\\"thinking\\\"|thinking.type|thinking: ",
     reject_thinking_level},
    {"reasoning_content|reasoning_details|'reasoning'|.reasoning|\"reasoning\"|encrypted content is not "
     "supported",
     [](request_options& options, const rejected_request& request) {
       if (!request.error.mentions({"must be passed back", "missing"}))
         options.profile.supports_reasoning_replay = false;
     }},
    {"function tools with reasoning_effort|v1/responses", switch_to_responses},
    {"max_tokens|max_completion_tokens", switch_token_field},
    {"max_tokens|max_completion_tokens|max_output_tokens|in the output|in the completion|output tokens",
     lower_output_limit, true},
    {"stream_options", set_profile_value<&model_profile::supports_usage_in_streaming, false>},
    {"cache_control", set_profile_value<&model_profile::cache_control_format, cache_syntax::none>},
    {"system message|system role|role 'system'|must alternate|after role|successive user|expected last role",
     set_profile_value<&model_profile::role_order, role_constraint::alternating>},
    {"tool call id|tool_call_id|call_id|tool_use.id|].id",
     set_profile_value<&model_profile::tool_call_id_format, call_id_syntax::nine_alphanumeric>},
    {"array too long|array_above_max_length|maximum number of|too many tools|128", limit_tool_count},
    {"moonshot flavored|type is not defined|must have a 'type'|missing field `type`",
     set_profile_value<&model_profile::requires_schema_types, true>},
    {"schema conversion failed|'regex'", set_profile_value<&model_profile::supports_schema_patterns, false>},
    {"property keys", set_profile_value<&model_profile::restricts_parameter_names, true>},
    {"tools.|tools[|function_declarations[|for function '", omit_rejected_tool, true},
};

} // namespace

std::span<const repair_rule> list_repair_rules() {
  return repair_rule_table;
}

std::optional<std::string> find_rejected_tool(const provider_error& error,
                                              std::span<const std::string> tool_names) {
  // Gemini puts all functions into `tools[0]`, so its inner index comes first.
  for (const std::string_view prefix : {"function_declarations[", "tools[", "tools."}) {
    const auto prefix_index = error.details.find(prefix);
    if (prefix_index == std::string::npos) continue;
    const auto digits = std::string_view{error.details}.substr(prefix_index + prefix.size());
    std::size_t index = 0;
    if (std::from_chars(digits.begin(), digits.end(), index).ec == std::errc{} && index < tool_names.size())
      return tool_names[index];
  }
  for (const auto& name : tool_names)
    if (error.details.contains(fmt::format("for function '{}'", lowercase(name)))) return name;
  return std::nullopt;
}

} // namespace holdfast
