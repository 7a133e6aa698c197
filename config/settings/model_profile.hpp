// What differs between the servers of one API. The members are the keys of `compat` in the config.
#pragma once

#include "config/settings/values.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(token_limit_field, max_tokens, max_completion_tokens)

/// How a Chat Completions request sets the thinking level.
BOOST_DEFINE_ENUM_CLASS(thinking_syntax, openai, openrouter, deepseek, zai, together, qwen,
                        qwen_chat_template)

BOOST_DEFINE_ENUM_CLASS(role_constraint,
                        any,           //
                        single_system, // only the first message may have the system role
                        alternating    // also, user messages and final assistant messages must alternate
)

BOOST_DEFINE_ENUM_CLASS(call_id_syntax,
                        any,              // the model's own ids, and other ids of up to 40 bytes
                        url_safe,         // up to 40 letters, digits, `_` and `-`
                        nine_alphanumeric // valid for every known server
)

BOOST_DEFINE_ENUM_CLASS(cache_syntax, none, anthropic)

struct model_profile {
  token_limit_field max_tokens_field{};
  /// For the Messages API, which requires a limit.
  int default_max_tokens = 16'384;
  bool supports_usage_in_streaming = true;
  cache_syntax cache_control_format{};

  thinking_syntax thinking_format{};
  bool supports_reasoning_effort = true;
  std::vector<std::string> supported_reasoning_efforts{"minimal", "low", "medium", "high", "xhigh", "max"};
  /// The level `off` then selects the lowest effort.
  bool always_thinks{};
  /// For the Messages API: a token budget instead of an effort.
  bool uses_thinking_budget = true;
  /// For the Messages API: thinking blocks are valid only after the prefix that produced them.
  bool binds_thinking{};
  bool supports_reasoning_replay = true;
  bool requires_reasoning_content_on_assistant_messages{};
  bool requires_thought_signature{};

  role_constraint role_order{};
  call_id_syntax tool_call_id_format{};

  bool supports_tools = true;
  int max_tools = 10'000;
  /// Every schema needs a `type`, except beside `anyOf` or `$ref`, where it must have none.
  bool requires_schema_types{};
  /// A server that turns schemas into a grammar knows only some regular expressions.
  bool supports_schema_patterns = true;
  /// Parameter names must match `^[a-zA-Z0-9_.-]{1,64}$`.
  bool restricts_parameter_names{};

  bool supports_images = true;
  bool supports_pdf = true;
  /// Counts base64 bytes.
  int max_image_bytes = 32 * 1024 * 1024;
};
BOOST_DESCRIBE_STRUCT(model_profile, (),
                      (max_tokens_field, default_max_tokens, supports_usage_in_streaming,
                       cache_control_format, thinking_format, supports_reasoning_effort,
                       supported_reasoning_efforts, always_thinks, uses_thinking_budget, binds_thinking,
                       supports_reasoning_replay, requires_reasoning_content_on_assistant_messages,
                       requires_thought_signature, role_order, tool_call_id_format, supports_tools, max_tools,
                       requires_schema_types, supports_schema_patterns, restricts_parameter_names,
                       supports_images, supports_pdf, max_image_bytes))

/// The keys of `model_profile` that the config sets, already validated.
struct profile_overrides {
  json::object values;
};

} // namespace holdfast
