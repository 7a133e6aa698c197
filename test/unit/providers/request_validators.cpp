#include "test/unit/providers/request_validators.hpp"

#include <gmock/gmock.h>

#include "app/io/json_fields.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

void require_rule(bool holds, const char* rule) {
  if (!holds) throw std::runtime_error(rule);
}

void validate_schema(const provider_family& family, const json::value& schema) {
  const auto has_keyword = [&](std::string_view keyword) { return schema.as_object().contains(keyword); };
  require_rule(text_at(schema, "type") != "array" || has_keyword("items"), "an array has items");
  if (family.requires_schema_types)
    require_rule(has_keyword("type") != (has_keyword("anyOf") || has_keyword("$ref")),
                 "a type, or else anyOf or $ref");
  if (has_keyword("properties"))
    for (const auto& property : schema.at("properties").as_object())
      validate_schema(family, property.value());
  if (has_keyword("items")) validate_schema(family, schema.at("items"));
  for (const auto& branch : list_at(schema, "anyOf")) validate_schema(family, branch);
}

class request_validator {
 public:
  explicit request_validator(const provider_family& family)
      : family_(family), call_id_matcher_(testing::MatchesRegex(family.call_id_pattern)) {}

  void validate_tools(const json::value& body) const {
    for (const auto& tool : list_at(body, "tools")) {
      const bool is_anthropic = family_.api == model_api::anthropic_messages;
      const auto& schema =
          value_at(tool, is_anthropic                                 ? "input_schema"
                         : family_.api == model_api::openai_responses ? "parameters"
                                                                      : "function.parameters");
      require_rule(text_at(schema, "type") == "object", "a tool takes an object");
      for (const auto* keyword : {"anyOf", "oneOf", "allOf"})
        require_rule(!schema.as_object().contains(keyword), "no combinator at the top level");
      for (const auto& property : schema.at("properties").as_object())
        require_rule(!is_anthropic || !property.key().contains('<'), "a parameter's name is plain");
      validate_schema(family_, schema);
    }
  }

  void validate_completions(const json::value& body) {
    std::string previous_role;
    std::string previous_speaker = "assistant";
    for (const auto& message : list_at(body, "messages")) {
      const auto role = text_at(message, "role");
      const auto& calls = list_at(message, "tool_calls");
      require_rule(role != "system" || previous_role.empty() || family_.allows_later_system_messages,
                   "one system message");
      if (role == "tool") {
        close_call(text_at(message, "tool_call_id"));
      } else {
        require_closed_calls();
        require_rule(message.at("content") != "" || !calls.empty(), "a message has content");
      }
      if (role == "assistant") validate_completions_answer(message);
      if (message.at("content").is_array())
        for (const auto& part : message.at("content").get_array())
          require_rule(role == "user" && (family_.allows_pdf || text_at(part, "type") != "file"),
                       "media are supported");
      has_user_message_ = has_user_message_ || role == "user";
      if (family_.requires_alternation && (role == "user" || (role == "assistant" && calls.empty()))) {
        require_rule(role != "user" || previous_role != "tool", "no user message after a result");
        require_rule(std::exchange(previous_speaker, role) != role, "user and assistant alternate");
      }
      previous_role = role;
    }
    require_rule(previous_role != "assistant", "the assistant is not last");
  }

  void validate_responses(const json::value& body) {
    bool follows_reasoning = false;
    for (const auto& item : list_at(body, "input")) {
      const auto type = text_at(item, "type");
      const bool is_output =
          type == "function_call" || type == "reasoning" || text_at(item, "role") == "assistant";
      require_rule(!std::exchange(follows_reasoning, type == "reasoning") || is_output,
                   "reasoning leads to an output");
      if (type == "function_call")
        open_call(text_at(item, "call_id"), text_at(item, "name"), json::parse(text_at(item, "arguments")));
      else if (type == "function_call_output")
        close_call(text_at(item, "call_id"));
      else if (!is_output)
        require_closed_calls();
    }
    require_rule(!follows_reasoning, "reasoning is not last");
  }

  void validate_anthropic(const json::value& body) {
    std::string previous_role = "assistant";
    for (const auto& message : list_at(body, "messages")) {
      const auto role = text_at(message, "role");
      require_rule(std::exchange(previous_role, role) != role && role != "system",
                   "user and assistant alternate");
      require_rule(!list_at(message, "content").empty(), "a message has content");
      for (const auto& part : list_at(message, "content")) {
        const auto type = text_at(part, "type");
        require_rule(type != "text" || !trim(text_at(part, "text")).empty(), "a text is not blank");
        if (type == "tool_use")
          open_call(text_at(part, "id"), text_at(part, "name"), part.at("input"));
        else if (type == "tool_result")
          close_call(text_at(part, "tool_use_id"));
        else if (role == "user")
          require_closed_calls();
      }
      if (role == "user") require_closed_calls();
    }
    require_rule(previous_role == "user", "the user is last");
    require_rule(number_at(body, "max_tokens") > number_at(body, "thinking.budget_tokens"),
                 "max_tokens exceeds the budget");
  }

  void require_closed_calls() const {
    require_rule(open_ids_.empty(), "each call is followed by its result");
  }

 private:
  void validate_completions_answer(const json::value& message) {
    const auto& calls = list_at(message, "tool_calls");
    require_rule(has_user_message_, "the user speaks first");
    require_rule(!family_.requires_reasoning_content || value_at(message, "reasoning_content").is_string(),
                 "an answer has reasoning_content");
    require_rule(!family_.requires_thought_signature || calls.empty() ||
                     !text_at(calls.front(), "extra_content.google.thought_signature").empty(),
                 "the first call has a signature");
    for (const auto& call : calls)
      open_call(text_at(call, "id"), text_at(call, "function.name"),
                json::parse(text_at(call, "function.arguments")));
  }

  void open_call(const std::string& id, const std::string& name, const json::value& arguments) {
    static const testing::Matcher<const std::string&> name_matcher =
        testing::MatchesRegex("[a-zA-Z0-9_-]{1,64}");
    require_rule(call_id_matcher_.Matches(id), "a call's id has the family's format");
    require_rule(used_ids_.insert(id).second, "a call's id is unique");
    require_rule(name_matcher.Matches(name), "a tool's name is plain");
    require_rule(arguments.is_object(), "arguments are an object");
    open_ids_.push_back(id);
  }

  void close_call(const std::string& id) {
    require_rule(!open_ids_.empty() && open_ids_.front() == id, "results follow their calls, in order");
    open_ids_.pop_front();
  }

  const provider_family& family_;
  testing::Matcher<const std::string&> call_id_matcher_;
  std::set<std::string> used_ids_;
  std::deque<std::string> open_ids_;
  bool has_user_message_{};
};

} // namespace

const std::vector<provider_family>& list_provider_families() {
  static const std::vector<provider_family> families{
      {.model = "openai/gpt-6.2-sol", .api = model_api::openai_responses, .call_id_pattern = ".{1,64}"},
      {.model = "azure/gpt-5.4", .call_id_pattern = ".{1,40}"},
      {.model = "anthropic/claude-sonnet-5-6",
       .api = model_api::anthropic_messages,
       .call_id_pattern = "[a-zA-Z0-9_-]{1,64}"},
      {.model = "proxy/claude-haiku-4-5",
       .api = model_api::anthropic_messages,
       .call_id_pattern = "[a-zA-Z0-9_-]{1,64}"},
      {.model = "openrouter/anthropic/claude-sonnet-5.6", .call_id_pattern = "[a-zA-Z0-9_-]{1,64}"},
      {.model = "google/gemini-3.1-pro-preview",
       .allows_later_system_messages = false,
       .requires_thought_signature = true,
       .allows_pdf = false},
      {.model = "deepseek/deepseek-v4-pro", .requires_reasoning_content = true, .allows_pdf = false},
      {.model = "moonshot/kimi-k3",
       .requires_reasoning_content = true,
       .requires_schema_types = true,
       .allows_pdf = false},
      {.model = "mistral/mistral-large-latest",
       .call_id_pattern = "[a-zA-Z0-9]{9}",
       .allows_later_system_messages = false,
       .requires_alternation = true,
       .allows_pdf = false},
      {.model = "groq/openai/gpt-oss-120b", .allows_pdf = false},
      {.model = "xai/grok-4.7", .allows_pdf = false},
      {.model = "zai/glm-5.2", .allows_later_system_messages = false, .allows_pdf = false},
      {.model = "ollama/qwen3:8b", .allows_later_system_messages = false, .allows_pdf = false},
      {.model = "llama-cpp/Ministral-3-14B",
       .call_id_pattern = "[a-zA-Z0-9]{9}",
       .allows_later_system_messages = false,
       .requires_alternation = true,
       .allows_pdf = false},
      {.model = "lmstudio/google/gemma-3-12b",
       .allows_later_system_messages = false,
       .requires_alternation = true,
       .allows_pdf = false}};
  return families;
}

void validate_request(const provider_family& family, const json::value& body) {
  request_validator validator{family};
  validator.validate_tools(body);
  if (family.api == model_api::anthropic_messages)
    validator.validate_anthropic(body);
  else if (family.api == model_api::openai_responses)
    validator.validate_responses(body);
  else
    validator.validate_completions(body);
  validator.require_closed_calls();
}

} // namespace holdfast
