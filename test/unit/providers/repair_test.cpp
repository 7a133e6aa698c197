#include "app/providers/request_repair.hpp"
#include "test/unit/providers/request_fixture.hpp"

namespace holdfast {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class repair : public testing::Test, protected request_fixture {
 protected:
  /// Sends until `is_rejected` is false for the body or no repair is left. `options` are then the last ones.
  repair_outcome run_repairs(const std::function<bool(const std::string&)>& is_rejected,
                             const std::string& message, int status = 400) {
    const auto error = make_provider_error(incoming_response{.status = status, .body = message});
    const auto encode_body = [this](const request_options& other) { return encode_request(other).body; };
    repair_state state{.options = options};
    auto outcome = repair_outcome::repaired;
    for (rejection_count = 0; outcome == repair_outcome::repaired && is_rejected(encode_body(state.options));
         ++rejection_count) {
      const auto encoded = encode_tools(tools, state.options.profile);
      const auto prompt = make_prompt(state.options, encoded.json_text);
      outcome = repair_request(state, {error, prompt, tools, encoded.names, encode_body, may_compact});
    }
    options = state.options;
    return outcome;
  }

  repair_outcome reject_text(const std::string& text, const std::string& message, int status = 400) {
    return run_repairs([&](const std::string& body) { return body.contains(text); }, message, status);
  }

  /// Stores an answer with the record of its repairs, and begins the next call.
  void store_answer(std::vector<block> blocks = {text_block{"fine"}}) {
    append_answer(std::move(blocks)).request = std::exchange(options.record, {});
    append_input("next");
  }

  void append_tool_turn() {
    append_input("list");
    append_answer(
        {make_provider_block(R"("reasoning_content":"R1")"), tool_call_block{"call_long_id", "ls", "{}"}});
    append_result("call_long_id", "RESULT");
  }

  int rejection_count{};
  bool may_compact{};
};

TEST_F(repair, an_error_that_names_its_cause_costs_one_retry) {
  const struct {
    const char* rejected_text;
    const char* message;
    int status = 400;
  } rows[] = {
      {R"("max_tokens")",
       "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' "
       "instead."},
      {"60000", "max_tokens: 60000 > 32000, which is the maximum allowed number of output tokens"},
      {"60000", "The maximum context length is 64000 tokens. You requested 70000 (60000 in the output)."},
      {"reasoning_effort", "Unsupported value: 'reasoning_effort' does not support 'high' with this model."},
      {"reasoning_effort", R"("llama3" does not support thinking)"},
      {"reasoning_content", "'messages.2' : property 'reasoning_content' is unsupported"},
      {"stream_options", R"({"detail":[{"loc":["stream_options"],"msg":"Extra inputs"}]})", 422},
      {R"("system","content":"[Note)", "System message must be at the beginning", 500},
      {R"(RESULT"},{"role":"system")", "Unexpected role 'system' after role 'tool'"},
      {"call_long_id", "Tool call id was call_long_id but must be a-z, A-Z, 0-9, with a length of 9."},
      {R"("any":{})", "tools.function.parameters is not a valid moonshot flavored json schema"},
      {"s__bad", "tools.1.custom.input_schema: JSON schema is invalid"},
      {"s__bad", "GenerateContentRequest.tools[0].function_declarations[1].parameters: bad"},
      {"s__bad", "Invalid schema for function 's__bad'"}};
  tools = {{.name = "read", .parameters = json::parse(R"({"properties":{"any":{}}})").as_object()},
           {.name = "s__bad"}};
  thinking = thinking_level::high;
  append_tool_turn();
  append_guidance("restarted");
  for (const auto& row : rows) {
    select_model("p/m");
    target.model.max_tokens = bounded<1>{60'000};
    EXPECT_EQ(reject_text(row.rejected_text, row.message, row.status), repair_outcome::repaired)
        << row.message;
    EXPECT_EQ(rejection_count, 1) << row.message;
    EXPECT_THAT(encode_request().body, AllOf(HasSubstr("RESULT"), HasSubstr(R"("read")"))) << row.message;
  }
}

TEST_F(repair, a_schema_that_is_rejected_without_a_name_costs_its_patterns_or_else_its_servers_tools) {
  const auto schema =
      json::parse(R"({"properties":{"id":{"pattern":"[a-z]+"},"x":{"$ref":"#/$defs/gone"}}})");
  tools = {{.name = "read"}, {.name = "a__good"}, {.name = "b__bad", .parameters = schema.as_object()}};
  append_input("hi");
  EXPECT_THAT(encode_request().body, Not(HasSubstr("$ref")));
  reject_text("pattern", "Unable to generate parser for this template. JSON schema conversion failed");
  EXPECT_THAT(encode_request().body, AllOf(HasSubstr("b__bad"), Not(HasSubstr("pattern"))));
  reject_text("b__bad", "invalid schema");
  EXPECT_THAT(encode_request().body,
              AllOf(HasSubstr("read"), HasSubstr("a__good"), Not(HasSubstr("b__bad"))));
}

TEST_F(repair, missing_reasoning_content_is_added_to_every_answer) {
  append_tool_turn();
  append_answer({text_block{"Hello."}});
  append_input("again");
  run_repairs([](const std::string& body) { return !body.contains(R"("Hello.","reasoning_content":"")"); },
              "The `reasoning_content` in the thinking mode must be passed back to the API.");
  EXPECT_EQ(rejection_count, 1);
  EXPECT_THAT(encode_request().body, HasSubstr(R"("reasoning_content":"R1")"));
}

TEST_F(repair, a_model_that_takes_tools_only_through_responses_moves_there) {
  append_input("hi");
  reject_text(R"("messages")",
              "Function tools with reasoning_effort are not supported for X in /v1/chat/completions");
  EXPECT_EQ(encode_request().url, "http://host/v1/responses");
}

TEST_F(repair, rejected_thinking_stays_omitted_while_later_thinking_goes_back) {
  select_model("proxy/claude-sonnet-5-6", model_api::anthropic_messages);
  append_input("hi");
  append_answer({make_provider_block(R"({"type":"thinking","signature":"OLD"})"), text_block{"one"}});
  append_input("again");
  reject_text(
      "OLD",
      "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different "
      "conversation. Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior`.");
  EXPECT_EQ(rejection_count, 1);
  store_answer({make_provider_block(R"({"type":"thinking","signature":"NEW"})"), text_block{"two"}});
  EXPECT_THAT(encode_request().body, AllOf(Not(HasSubstr("OLD")), HasSubstr("NEW")));
}

TEST_F(repair, one_bad_image_hides_only_itself_and_only_from_that_model) {
  append_entry(speaker::user, provenance::input, {make_image("EARLIER")});
  append_answer({text_block{"seen"}});
  append_entry(speaker::user, provenance::input,
               {make_image("FIRST"), make_image("CORRUPT"), make_image("LAST")});
  reject_text("CORRUPT", "无效");
  store_answer();
  EXPECT_THAT(encode_request().body, AllOf(HasSubstr("EARLIER"), HasSubstr("FIRST"), HasSubstr("LAST"),
                                           Not(HasSubstr("CORRUPT")), HasSubstr("provider refused it")));
  select_model("p/other");
  EXPECT_THAT(encode_request().body, HasSubstr("CORRUPT"));
}

TEST_F(repair, a_request_that_is_too_large_loses_old_images_then_new_ones_before_it_is_compacted) {
  append_entry(speaker::user, provenance::input, {make_image("EARLIER")});
  append_answer({text_block{"seen"}});
  append_entry(speaker::user, provenance::input, {make_image("NEWER")});
  run_repairs([](const std::string& body) { return body.contains("EARLIER") && body.contains("NEWER"); }, "",
              413);
  EXPECT_THAT(encode_request().body, HasSubstr("NEWER"));
  options.record = {};
  EXPECT_EQ(reject_text("NEWER", "", 413), repair_outcome::repaired);
  EXPECT_THAT(encode_request().body, HasSubstr("EARLIER"));
  EXPECT_EQ(reject_text("seen", "", 413), repair_outcome::needs_compaction);
}

TEST_F(repair, an_unexplained_rejection_of_a_long_context_asks_for_a_compaction_before_any_text_is_withheld) {
  append_tool_turn();
  may_compact = true;
  EXPECT_EQ(reject_text("RESULT", "输入过长"), repair_outcome::needs_compaction);
}

TEST_F(repair, a_rejected_tool_result_is_withheld_and_the_request_is_kept) {
  append_tool_turn();
  may_compact = true;
  EXPECT_EQ(reject_text("RESULT", "Content Exists Risk"), repair_outcome::repaired);
  store_answer();
  EXPECT_THAT(encode_request().body,
              AllOf(HasSubstr("list"), HasSubstr("R1"), Not(HasSubstr("RESULT")), HasSubstr("Left out")));
}

TEST_F(repair, a_rejected_message_fails_its_own_turn_and_no_other) {
  append_input("earlier");
  append_answer({text_block{"answered"}});
  append_input("POISON");
  EXPECT_EQ(reject_text("POISON", "no"), repair_outcome::not_repaired);
  EXPECT_LE(rejection_count, 4);
  options.record = {};
  append_entry(speaker::assistant, provenance::notice, {text_block{"refused: POISON"}});
  append_input("harmless");
  EXPECT_EQ(reject_text("POISON", "no"), repair_outcome::repaired);
  store_answer();
  EXPECT_THAT(encode_request().body, AllOf(HasSubstr("earlier"), HasSubstr("answered"), HasSubstr("harmless"),
                                           Not(HasSubstr("POISON"))));
}

TEST_F(repair, answered_text_is_withheld_only_after_an_earlier_turn_has_failed) {
  append_input("POISON");
  append_answer({text_block{"answered"}});
  append_input("first");
  EXPECT_EQ(reject_text("POISON", "Provider returned error"), repair_outcome::not_repaired);
  append_entry(speaker::assistant, provenance::notice, {text_block{"failed"}});
  append_input("second");
  EXPECT_EQ(reject_text("POISON", "Provider returned error"), repair_outcome::repaired);
}

TEST_F(repair, a_refused_message_is_not_retried_and_fails_no_later_turn) {
  append_tool_turn();
  EXPECT_EQ(reject_text("RESULT", "Your input was flagged", 403), repair_outcome::not_repaired);
  EXPECT_EQ(rejection_count, 1);
  append_entry(speaker::assistant, provenance::notice, {text_block{"declined"}});
  append_input("hello");
  EXPECT_EQ(reject_text("RESULT", "Your input was flagged", 403), repair_outcome::repaired);
}

TEST_F(repair, a_server_with_many_rejected_tools_is_left_out_whole) {
  for (int index = 0; index < 45; ++index) tools.push_back({.name = fmt::format("bad__tool{}", index)});
  tools.push_back({.name = "good__tool"});
  EXPECT_EQ(reject_text("bad__", "tools.0.custom.input_schema: invalid"), repair_outcome::repaired);
  EXPECT_THAT(encode_request().body, HasSubstr("good__tool"));
}

TEST_F(repair, two_rules_do_not_undo_each_other) {
  target.model.max_tokens = bounded<1>{16'000};
  EXPECT_EQ(reject_text("16000", "max_tokens: 16000 is not supported; the maximum is 8192"),
            repair_outcome::repaired);
  EXPECT_EQ(rejection_count, 2);
}

TEST_F(repair, a_request_that_no_repair_changes_is_not_sent_again) {
  append_input("hi");
  EXPECT_EQ(reject_text("hi", "System message must be at the beginning"), repair_outcome::not_repaired);
  EXPECT_EQ(rejection_count, 1);
}

} // namespace
} // namespace holdfast
