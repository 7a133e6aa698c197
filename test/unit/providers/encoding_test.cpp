#include "test/unit/providers/request_fixture.hpp"

namespace holdfast {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr model_api network_apis[] = {model_api::openai_completions, model_api::openai_responses,
                                      model_api::anthropic_messages};

class encoding : public testing::Test, protected request_fixture {
 protected:
  void append_interrupted_tool_turn() {
    append_input("say \"hi\"");
    append_answer({provider_block{"another:p/m", "never sent"}, text_block{"ok"},
                   tool_call_block{"a.1", "ls", "{broken"}});
    append_result("a.1", "bad", true);
    append_guidance("restarted");
  }

  std::vector<std::string> list_roles() const {
    std::vector<std::string> roles;
    const auto body = parse_body();
    for (const auto& message : list_at(body, "messages")) roles.push_back(text_at(message, "role"));
    return roles;
  }

  json::value encode_schema(std::string_view schema) {
    tools = {{.name = "s__t", .parameters = json::parse(schema).as_object()}};
    const auto tool = parse_body().at("tools").at(0);
    return tool.as_object().contains("input_schema") ? tool.at("input_schema")
                                                     : value_at(tool, "function.parameters");
  }
};

TEST_F(encoding, chat_completions_pairs_calls_and_sends_guidance_as_system) {
  append_interrupted_tool_turn();
  EXPECT_EQ(parse_body().at("messages"), json::parse(R"([
    {"role":"system","content":"Rules. Tail."},
    {"role":"user","content":"say \"hi\""},
    {"role":"assistant","content":"ok","tool_calls":[{"id":"a.1","type":"function","function":{"name":"ls","arguments":"{}"}}]},
    {"role":"tool","tool_call_id":"a.1","content":"bad"},
    {"role":"system","content":"[Note from the gateway]\nrestarted"}])"));
}

TEST_F(encoding, results_go_in_the_order_of_their_calls_however_they_finished) {
  for (const auto* finished : {"cab", "bca"}) {
    append_answer({text_block{"ok"}, tool_call_block{"a", "ls", "{}"}, tool_call_block{"b", "ls", "{}"},
                   tool_call_block{"c", "ls", "{}"}});
    for (const char id : std::string_view{finished}) append_result({id}, {id});
  }
  const auto body = parse_body();
  std::string order;
  for (const auto& message : list_at(body, "messages"))
    if (text_at(message, "role") == "tool") order += text_at(message, "content");
  EXPECT_EQ(order, "abcabc");
}

TEST_F(encoding, alternating_roles_merge_user_messages_and_put_an_answer_after_results) {
  select_model("llama-cpp/m");
  append_input("hello");
  append_guidance("restarted");
  EXPECT_EQ(parse_body().at("messages").at(1),
            json::parse(R"({"role":"user","content":"hello\n\n[Note from the gateway]\nrestarted"})"));
  append_interrupted_tool_turn();
  EXPECT_THAT(list_roles(), ElementsAre("system", "user", "assistant", "tool", "assistant", "user"));
}

TEST_F(encoding, chat_completions_hands_back_reasoning_and_signatures) {
  append_input("hi");
  append_answer({make_provider_block(R"("reasoning_content":"why")"), tool_call_block{"a", "ls", "{}"},
                 make_provider_block(R"("extra_content":{"s":1})"), tool_call_block{"b", "ls", "{}"}});
  const auto message = parse_body().at("messages").at(2);
  EXPECT_EQ(text_at(message, "reasoning_content"), "why");
  EXPECT_EQ(number_at(message.at("tool_calls").at(0), "extra_content.s"), 1);
}

TEST_F(encoding, another_models_answer_gets_the_placeholders_that_the_target_requires) {
  append_interrupted_tool_turn();
  select_model("deepseek/deepseek-v4-pro");
  EXPECT_EQ(parse_body().at("messages").at(2).at("reasoning_content"), "");
  select_model("google/gemini-3.1-pro-preview");
  EXPECT_EQ(text_at(parse_body().at("messages").at(2).at("tool_calls").at(0),
                    "extra_content.google.thought_signature"),
            "skip_thought_signature_validator");
}

TEST_F(encoding, a_long_call_id_goes_back_only_to_the_model_that_wrote_it) {
  const std::string long_id(83, 'x');
  append_input("hi");
  append_answer({tool_call_block{long_id, "ls", "{}"}});
  append_result(long_id, "done");
  EXPECT_EQ(text_at(parse_body().at("messages").at(3), "tool_call_id"), long_id);
  select_model("openai/gpt-5.4");
  EXPECT_EQ(text_at(parse_body().at("messages").at(3), "tool_call_id").size(), 9U);
}

TEST_F(encoding, anthropic_gets_alternating_speakers_safe_ids_and_a_cache_mark) {
  select_model("p/m", model_api::anthropic_messages);
  append_interrupted_tool_turn();
  append_answer({text_block{" "}});
  append_answer({tool_call_block{"a.1", "ls", R"({"x":1})"}});
  append_result("a.1", "");
  const auto messages = parse_body().at("messages");
  const auto first_id = text_at(messages.at(1).at("content").at(1), "id");
  const auto second_id = text_at(messages.at(3).at("content").at(0), "id");
  EXPECT_THAT(first_id + ' ' + second_id, testing::MatchesRegex("[a-z0-9]+ [a-z0-9]+"));
  EXPECT_NE(first_id, second_id);
  EXPECT_EQ(messages, json::parse(R"([
    {"role":"user","content":[{"type":"text","text":"say \"hi\""}]},
    {"role":"assistant","content":[{"type":"text","text":"ok"},{"type":"tool_use","id":")" +
                                  first_id + R"(","name":"ls","input":{}}]},
    {"role":"user","content":[{"type":"tool_result","tool_use_id":")" +
                                  first_id + R"(","content":"bad","is_error":true},
                              {"type":"text","text":"[Note from the gateway]\nrestarted"}]},
    {"role":"assistant","content":[{"type":"tool_use","id":")" +
                                  second_id + R"(","name":"ls","input":{"x":1}}]},
    {"role":"user","content":[{"type":"tool_result","tool_use_id":")" +
                                  second_id + R"json(","content":"(no output)",
                               "cache_control":{"type":"ephemeral"}}]}])json"));
}

TEST_F(encoding, responses_gets_items_with_their_phase_and_stores_nothing) {
  select_model("p/m", model_api::openai_responses);
  append_interrupted_tool_turn();
  append_answer({text_block{"Looking."}, make_provider_block(R"("phase":"commentary")"),
                 make_provider_block(R"({"type":"reasoning"})")});
  append_input("go on");
  const auto body = parse_body();
  EXPECT_EQ(body.at("store"), false);
  EXPECT_EQ(body.at("instructions"), "Rules. Tail.");
  EXPECT_EQ(body.at("input"), json::parse(R"([
    {"role":"user","content":[{"type":"input_text","text":"say \"hi\""}]},
    {"type":"message","role":"assistant","content":"ok"},
    {"type":"function_call","call_id":"a.1","name":"ls","arguments":"{}"},
    {"type":"function_call_output","call_id":"a.1","output":"bad"},
    {"role":"system","content":[{"type":"input_text","text":"[Note from the gateway]\nrestarted"}]},
    {"type":"message","role":"assistant","content":"Looking.","phase":"commentary"},
    {"role":"user","content":[{"type":"input_text","text":"go on"}]}])"));
}

TEST_F(encoding, the_thinking_level_takes_the_form_and_the_value_that_the_model_knows) {
  using enum thinking_level;
  using enum model_api;
  const struct {
    const char* model;
    model_api api;
    thinking_level level;
    const char* path;
    json::value expected;
  } rows[] = {{"p/m", openai_completions, high, "reasoning_effort", "high"},
              {"p/m", openai_completions, off, "reasoning_effort", nullptr},
              {"p/m", openai_responses, high, "reasoning.effort", "high"},
              {"openai/gpt-5.4", openai_responses, minimal, "reasoning.effort", "low"},
              {"openai/gpt-5.4", openai_responses, max, "reasoning.effort", "xhigh"},
              {"openai/gpt-5.6-sol", openai_responses, max, "reasoning.effort", "max"},
              {"openai/gpt-6-sol", openai_responses, off, "reasoning.effort", "none"},
              {"openai/gpt-6-astra", openai_responses, off, "reasoning.effort", "low"},
              {"openai/gpt-4.1", openai_responses, high, "reasoning", nullptr},
              {"ollama/qwen3:8b", openai_completions, off, "reasoning_effort", "none"},
              {"openrouter/x/y", openai_completions, high, "reasoning.effort", "high"},
              {"deepseek/deepseek-v4-pro", openai_completions, off, "thinking.type", "disabled"},
              {"deepseek/deepseek-v4-pro", openai_completions, low, "reasoning_effort", "high"},
              {"moonshot/kimi-k3", openai_completions, off, "thinking", nullptr},
              {"p/claude-opus-4-7", anthropic_messages, xhigh, "output_config.effort", "xhigh"},
              {"anthropic/claude-sonnet-4-6", anthropic_messages, xhigh, "output_config.effort", "high"},
              {"anthropic/claude-sonnet-4-6", anthropic_messages, off, "thinking", nullptr},
              {"anthropic/claude-sonnet-5-6", anthropic_messages, off, "output_config.effort", "low"},
              {"p/claude-sonnet-4-5", anthropic_messages, high, "thinking.budget_tokens", 12'288}};
  append_input("hi");
  for (const auto& row : rows) {
    select_model(row.model, row.api);
    thinking = row.level;
    EXPECT_EQ(value_at(parse_body(), row.path), row.expected) << row.model << ' ' << name_of(row.level);
  }
}

TEST_F(encoding, current_claude_models_are_asked_to_drop_thinking_that_is_bound_to_another_prefix) {
  provider.headers["Anthropic-Beta"] = {"other"};
  select_model("anthropic/claude-opus-5-6", model_api::anthropic_messages);
  EXPECT_EQ(text_at(parse_body(), "thinking.block_binding.prefix_mismatch_behavior"), "drop_block");
  EXPECT_THAT(encode_request().headers, testing::Contains(testing::FieldsAre(
                                            "Anthropic-Beta", "other,thinking-binding-controls-2026-08-01")));
  select_model("proxy/claude-opus-5-6", model_api::anthropic_messages);
  EXPECT_THAT(encode_request().body, Not(HasSubstr("block_binding")));
}

TEST_F(encoding, the_output_limit_follows_the_model_and_fits_its_window) {
  append_input("hi");
  select_model("anthropic/claude-sonnet-4-6", model_api::anthropic_messages);
  EXPECT_EQ(number_at(parse_body(), "max_tokens"), 64'000);
  select_model("gateway/gpt-5.4");
  target.model.max_tokens = bounded<1>{128'000};
  append_input(std::string(90'000, 'x'));
  EXPECT_THAT(number_at(parse_body(), "max_completion_tokens"),
              AllOf(testing::Gt(90'000), testing::Lt(98'000)));
}

TEST_F(encoding, only_claude_on_openrouter_gets_a_top_level_cache_control) {
  select_model("openrouter/anthropic/claude-sonnet-4.6");
  EXPECT_EQ(text_at(parse_body(), "cache_control.type"), "ephemeral");
  for (const auto* name : {"openrouter/google/gemini-3-pro", "p/anthropic/claude-sonnet-4.6"}) {
    select_model(name);
    EXPECT_THAT(encode_request().body, Not(HasSubstr("cache_control"))) << name;
  }
}

TEST_F(encoding, a_request_starts_with_the_one_before_it_and_labels_what_the_user_did_not_write) {
  append_entry(speaker::system, provenance::summary, {text_block{"so far"}});
  append_input("soon", 1min);
  const auto earlier = encode_request().body;
  append_entry(speaker::system, provenance::announcement, {text_block{"done"}}, 3h);
  const auto messages = parse_body().at("messages");
  EXPECT_THAT(encode_request().body, testing::StartsWith(earlier.substr(0, earlier.size() - 2)));
  EXPECT_THAT(text_at(messages.at(1), "content"), testing::StartsWith("[Summary"));
  EXPECT_EQ(text_at(messages.at(2), "content"), "soon");
  EXPECT_THAT(text_at(messages.at(3), "content"),
              testing::StartsWith("[Thu 1970-01-01 03:00 +00:00] [Automatic report"));
  EXPECT_EQ(text_at(messages.at(3), "role"), "user");
}

TEST_F(encoding, a_prompt_update_goes_before_the_message_whose_answer_first_saw_it) {
  append_input("one");
  append_answer({text_block{"1"}});
  append_input("two");
  updates = {{3, "USER.md has changed."}};
  EXPECT_THAT(list_roles(), ElementsAre("system", "user", "assistant", "system", "user"));
}

TEST_F(encoding, files_go_in_each_api_and_a_text_only_model_is_told_what_it_misses) {
  attachments = {{"2", {attachment_form::pdf, "UERG"}}, {"3", {attachment_form::text, "a,b"}}};
  append_entry(speaker::user, provenance::input,
               {make_image("SU1H"), attachment_block{"2", "b.pdf", "application/pdf"},
                attachment_block{"3", "c.csv", "text/csv"}});
  append_answer({tool_call_block{"a", "ls", "{}"}});
  append_result("a", "a screenshot").blocks.emplace_back(make_image("U0hPVA"));
  for (const auto api : network_apis) {
    select_model("p/m", api);
    EXPECT_THAT(json::serialize(parse_body()),
                AllOf(HasSubstr("SU1H"), HasSubstr("UERG"), HasSubstr("a,b"), HasSubstr("U0hPVA")));
    target.model.input = {"text"};
    options.profile = learned_profile{resolve_profile(target), api};
    EXPECT_THAT(json::serialize(parse_body()), AllOf(Not(HasSubstr("SU1H")), Not(HasSubstr("UERG")),
                                                     HasSubstr("reads only text"), HasSubstr("a,b")));
  }
}

TEST_F(encoding, claude_gets_an_image_of_up_to_ten_megabytes_of_base64) {
  select_model("anthropic/claude-sonnet-5-6", model_api::anthropic_messages);
  append_entry(speaker::user, provenance::input, {make_image("photo")});
  attachments["photo"].data.assign(4'500'000 / 3 * 4, 'A');
  EXPECT_GT(encode_request().body.size(), 6'000'000U);
  attachments["photo"].data.assign(std::size_t{11} << 20U, 'A');
  EXPECT_THAT(encode_request().body, HasSubstr("too large for this model"));
}

TEST_F(encoding, a_schema_loses_its_top_level_combinators_and_gains_items_and_enum_types) {
  EXPECT_EQ(
      encode_schema(
          R"({"type":"object","properties":{"id":{}},"anyOf":[{"required":["id"]},{"required":["url"]}]})"),
      json::parse(R"({"type":"object","properties":{"id":{}}})"));
  EXPECT_EQ(
      encode_schema(R"({"allOf":[{"properties":{"tags":{"type":"array"}},"required":["tags"]}],
                              "oneOf":[{"properties":{"mode":{"enum":["a"]}}},{"properties":{"mode":{"enum":["b"]}}}]})"),
      json::parse(R"({"type":"object","required":["tags"],"properties":{"tags":{"type":"array","items":{}},
              "mode":{"anyOf":[{"enum":["a"],"type":"string"},{"enum":["b"],"type":"string"}]}}})"));
}

TEST_F(encoding, kimi_gets_a_type_in_every_schema_and_none_beside_alternatives_or_references) {
  select_model("moonshot/kimi-k3");
  EXPECT_EQ(
      encode_schema(R"({"properties":{"a":{},"b":{"type":"object","anyOf":[{"required":["x"]}]},
                              "c":{"$ref":"#/$defs/c","type":"string"}},"$defs":{"c":{}}})")
          .at("properties"),
      json::parse(
          R"({"a":{"type":"string"},"b":{"anyOf":[{"required":["x"],"type":"object"}]},"c":{"$ref":"#/$defs/c"}})"));
}

TEST_F(encoding, kimi_gets_the_type_of_a_schema_that_all_of_wraps) {
  select_model("moonshot/kimi-k3");
  EXPECT_EQ(value_at(encode_schema(R"({"properties":{"a":{"allOf":[{"type":"integer"}]}}})"), "properties.a"),
            json::parse(R"({"type":"integer"})"));
}

TEST_F(encoding, a_forbidden_parameter_name_costs_the_parameter_or_if_it_is_required_the_tool) {
  select_model("p/m", model_api::anthropic_messages);
  EXPECT_EQ(encode_schema(R"({"properties":{"To":{},"DateSent<":{}}})").at("properties"),
            json::parse(R"({"To":{}})"));
  tools.at(0).parameters["required"] = json::array{"DateSent<"};
  const auto encoded = encode_tools(tools, options.profile);
  EXPECT_EQ(encoded.json_text, "");
  EXPECT_THAT(encoded.warnings, ElementsAre(AllOf(HasSubstr("s__t"), HasSubstr("DateSent<"))));
}

TEST_F(encoding, past_the_tool_limit_mcp_tools_are_left_out_first) {
  select_model("openai/gpt-5.4");
  for (int index = 0; index < 128; ++index) tools.push_back({.name = fmt::format("server__tool{}", index)});
  tools.push_back({.name = "read"});
  const auto encoded = encode_tools(tools, options.profile);
  EXPECT_THAT(encoded.names, AllOf(testing::SizeIs(128), testing::Contains("read")));
  EXPECT_THAT(encoded.warnings, ElementsAre(HasSubstr("server__tool127")));
}

TEST_F(encoding, the_url_and_headers_follow_the_provider) {
  select_model("p/m", model_api::anthropic_messages);
  EXPECT_EQ(encode_request().url, "http://host/v1/messages");
  provider.base_url = {"http://host"};
  EXPECT_EQ(encode_request().url, "http://host/v1/messages");
  provider.base_url = {"http://host/v1?beta=1"};
  EXPECT_EQ(encode_request().url, "http://host/v1/messages?beta=1");
  select_model("p/m");
  provider.base_url = {"http://host/d?api-version=1"};
  provider.headers["authorization"] = {"Own"};
  const auto request = encode_request();
  EXPECT_EQ(request.url, "http://host/d/chat/completions?api-version=1");
  EXPECT_THAT(request.headers,
              testing::UnorderedElementsAre(testing::FieldsAre("authorization", "Own"),
                                            testing::FieldsAre("Content-Type", "application/json")));
}

} // namespace
} // namespace holdfast
