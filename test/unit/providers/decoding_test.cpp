#include "app/providers/answer_stream.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct decoded {
  /// Each block as one line.
  std::vector<std::string> blocks;
  std::string streamed;
  answer_draft draft;
};

/// Feeds the stream a byte at a time, the worst that a network can do.
decoded decode(const model_protocol& protocol, const std::vector<std::string>& events) {
  answer_stream stream{protocol.make_decoder("origin")};
  decoded out;
  for (const auto& event : events) {
    for (const char byte : "data: " + event + "\n\n") stream.feed({&byte, 1});
    out.streamed += stream.draft.pop_text_delta().text;
  }
  stream.end();
  stream.draft.finalize_blocks({});
  for (const auto& item : stream.draft.blocks) {
    if (const auto* part = std::get_if<text_block>(&item)) out.blocks.push_back(part->text);
    if (const auto* opaque = std::get_if<provider_block>(&item)) out.blocks.push_back(opaque->data);
    if (const auto* call = std::get_if<tool_call_block>(&item))
      out.blocks.push_back(fmt::format("{} {} {}", call->id, call->name, call->arguments));
  }
  out.draft = stream.draft;
  return out;
}

std::string content(std::string_view escaped) {
  return fmt::format(R"({{"choices":[{{"delta":{{"content":"{}"}},"finish_reason":null}}]}})", escaped);
}

std::string finish(std::string_view reason) {
  return fmt::format(R"({{"choices":[{{"delta":{{}},"finish_reason":"{}"}}]}})", reason);
}

TEST(chat_stream, ends_with_a_finish_reason_or_done_and_with_nothing_else) {
  EXPECT_FALSE(decode(chat_completions, {content("a"), finish("stop")}).draft.error);
  EXPECT_FALSE(decode(chat_completions, {content("a"), "[DONE]"}).draft.error);
  EXPECT_TRUE(decode(chat_completions, {content("a"), finish("length")}).draft.is_truncated);
  for (const auto& events : std::vector<std::vector<std::string>>{{},
                                                                  {content("a")},
                                                                  {content("a"), finish("")},
                                                                  {content("a"), finish("error"), "[DONE]"},
                                                                  {content("a").substr(0, 30), "[DONE]"},
                                                                  {R"({"error":{"message":"x"}})", "[DONE]"}})
    EXPECT_EQ(decode(chat_completions, events).draft.error.value().kind, provider_error_kind::transient);
  EXPECT_THAT(decode(chat_completions, {finish("content_filter")}).draft.error.value().message,
              HasSubstr("filter"));
}

TEST(chat_stream, an_abnormal_finish_reason_is_retried_even_after_some_text) {
  for (const auto* reason :
       {"insufficient_system_resource", "aborted", "function_call_filter: MALFORMED_FUNCTION_CALL"}) {
    const auto error =
        decode(chat_completions, {content("The first step is to"), finish(reason)}).draft.error.value();
    EXPECT_EQ(error.kind, provider_error_kind::transient);
    EXPECT_THAT(error.message, HasSubstr(reason));
  }
}

std::string wrap_delta(std::string_view members) {
  return fmt::format(R"({{"choices":[{{"delta":{{{}}}}}]}})", members);
}

TEST(chat_stream, a_refusal_keeps_its_words_and_loses_its_calls) {
  EXPECT_THAT(
      decode(chat_completions,
             {wrap_delta(R"("refusal":"No.","tool_calls":[{"id":"a","function":{"name":"ls"}}])"), "[DONE]"})
          .blocks,
      ElementsAre("No."));
}

TEST(chat_stream, keeps_reasoning_under_the_name_that_it_came_with) {
  for (const std::string name : {"reasoning_content", "reasoning"}) {
    const auto member = '"' + name + R"(":"R1")";
    EXPECT_THAT(decode(chat_completions, {wrap_delta(member), content("Hello."), "[DONE]"}).blocks,
                ElementsAre("Hello.", member));
  }
}

TEST(chat_stream, joins_the_fragments_of_reasoning_details) {
  const auto out = decode(
      chat_completions,
      {wrap_delta(
           R"("reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","signature":null,"index":0}])"),
       wrap_delta(R"("reasoning_details":[{"type":"reasoning.text","text":"\n","signature":"S","index":0}])"),
       wrap_delta(R"("reasoning_details":[{"type":"reasoning.encrypted","data":"SIG","id":"c1","index":0}])"),
       "[DONE]"});
  EXPECT_THAT(
      out.blocks,
      ElementsAre(R"("reasoning_details":[{"type":"reasoning.text","text":"a\n","signature":"S","index":0},)"
                  R"({"type":"reasoning.encrypted","data":"SIG","id":"c1","index":0}])"));
}

TEST(chat_stream, joins_a_character_that_was_cut_between_events) {
  const auto out = decode(chat_completions, {content(R"(\u00e9\n\"\\ \ud83d)"), content(R"(\ude00 )"),
                                             content("\xE2\x82"), content("\xAC \\u20ac"), "[DONE]"});
  EXPECT_THAT(out.blocks, ElementsAre("é\n\"\\ 😀 € €"));
  EXPECT_EQ(out.streamed, out.blocks.at(0));
}

TEST(chat_stream, reads_the_usage_that_follows_the_finish_reason) {
  const auto usage =
      decode(
          chat_completions,
          {content("a"), finish("stop"),
           R"({"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":7}}})"})
          .draft.usage.value();
  EXPECT_EQ(std::tuple(usage.input, usage.output, usage.cache_read), std::tuple(10, 2, 7));
}

TEST(chat_stream, puts_tool_calls_together_as_servers_really_send_them) {
  struct fragment {
    std::optional<int> index;
    std::string id, name, arguments;
  };
  const struct {
    const char* manner;
    std::vector<fragment> fragments;
    std::vector<std::string> calls;
  } rows[] = {
      {"interleaved",
       {{0, "a", "read", ""},
        {1, "b", "ls", "{"},
        {0, "", "", R"({"x":)"},
        {1, "", "", "}"},
        {0, "", "", "{}}"}},
       {R"(a read {"x":{}})", "b ls {}"}},
      {"no index",
       {{{}, "a", "read", R"({"x")"}, {{}, "", "", ":1}"}, {{}, "b", "ls", ""}},
       {R"(a read {"x":1})", "b ls {}"}},
      {"no index, interleaved by id",
       {{{}, "a", "read", "{"}, {{}, "b", "ls", "{"}, {{}, "a", "", R"("x":1})"}, {{}, "b", "", "}"}},
       {R"(a read {"x":1})", "b ls {}"}},
      {"one index for all",
       {{0, "a", "read", "{"}, {0, "", "", "}"}, {0, "b", "read", "{"}, {0, "", "", R"("x":2})"}},
       {"a read {}", R"(b read {"x":2})"}},
      {"one index and no id",
       {{0, "", "read", R"({"x":1})"}, {0, "", "read", R"({"x":2})"}, {0, "", "ls", ""}},
       {R"( read {"x":1})", R"( read {"x":2})", " ls {}"}},
      {"one id for all", {{0, "a", "read", "{}"}, {1, "a", "read", "{}"}}, {"a read {}", "a read {}"}},
      {"a new id on each fragment", {{0, "a", "read", "{"}, {0, "b", "", "}"}}, {"a read {}"}},
      {"the name on each fragment",
       {{0, "a", "read", "{"}, {0, "a", "read", "}"}, {0, "", "read", ""}},
       {"a read {}"}},
      {"the name in pieces", {{0, "a", "re", ""}, {0, "", "ad", "{}"}}, {"a read {}"}},
      {"all of it again",
       {{0, "a", "read", R"({"x":1})"}, {0, "a", "read", R"({"x":1})"}},
       {R"(a read {"x":1})"}},
      {"a placeholder first", {{0, "a", "read", "{}"}, {0, "", "", R"({"x":1})"}}, {R"(a read {"x":1})"}},
  };
  for (const auto& row : rows) {
    std::vector<std::string> events;
    for (const auto& [index, id, name, arguments] : row.fragments) {
      json::object call{{"id", id}, {"function", {{"name", name}, {"arguments", arguments}}}};
      if (index) call["index"] = *index;
      events.push_back(R"({"choices":[{"delta":{"tool_calls":[)" + json::serialize(call) + "]}}]}");
    }
    events.push_back(finish("tool_calls"));
    EXPECT_EQ(decode(chat_completions, events).blocks, row.calls) << row.manner;
  }
}

TEST(chat_stream, a_call_cut_off_before_its_arguments_is_not_valid) {
  const std::string call = R"({"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"ls"}}]}}]})";
  EXPECT_THAT(decode(chat_completions, {call, finish("length")}).blocks, ElementsAre("a ls {"));
}

std::string start(int index, std::string_view block) {
  return fmt::format(R"({{"type":"content_block_start","index":{},"content_block":{}}})", index, block);
}

std::string delta(int index, std::string_view members) {
  return fmt::format(R"({{"type":"content_block_delta","index":{},"delta":{{{}}}}})", index, members);
}

const std::string stop = R"({"type":"content_block_stop"})";
const std::string thinking = R"({"type":"thinking","thinking":"","signature":""})";

TEST(anthropic_stream, keeps_signed_thinking_in_its_place_and_drops_what_was_cut) {
  const auto out = decode(
      anthropic_messages,
      {R"({"type":"message_start","message":{"usage":{"input_tokens":3,"cache_read_input_tokens":10,"cache_creation_input_tokens":5}}})",
       start(0, thinking),
       delta(0, R"("thinking":"a\n\u00e9")"),
       delta(0, R"("signature":"S1")"),
       stop,
       start(1, R"({"type":"text","text":""})"),
       delta(1, R"("text":"one")"),
       stop,
       start(2, thinking),
       delta(2, R"("signature":"S2")"),
       stop,
       start(3, R"({"type":"redacted_thinking","data":"R"})"),
       stop,
       start(4, R"({"type":"text","text":"two"})"),
       stop,
       start(5, R"({"type":"tool_use","id":"t","name":"ls","input":{}})"),
       delta(5, R"("partial_json":"{\"x\":1}")"),
       stop,
       start(6, thinking),
       delta(6, R"("thinking":"cut")"),
       stop,
       R"({"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"output_tokens":4}})"});
  EXPECT_THAT(out.blocks,
              ElementsAre(R"({"type":"thinking","thinking":"a\n\u00e9","signature":"S1"})", "one",
                          R"({"type":"thinking","thinking":"","signature":"S2"})",
                          R"({"type":"redacted_thinking","data":"R"})", "two", R"(t ls {"x":1})"));
  EXPECT_EQ(out.streamed, "one\ntwo");
  EXPECT_TRUE(out.draft.is_truncated);
  const auto usage = out.draft.usage.value();
  EXPECT_EQ(std::tuple(usage.input, usage.output, usage.cache_read, usage.cache_write),
            std::tuple(18, 4, 10, 5));
}

TEST(anthropic_stream, an_error_event_is_a_fault) {
  const auto out = decode(anthropic_messages,
                          {R"({"type":"error","error":{"type":"overloaded_error","message":"Busy"}})"});
  EXPECT_EQ(out.draft.error.value().message, "is overloaded: Busy");
}

TEST(anthropic_stream, only_a_normal_stop_reason_gives_an_answer) {
  using enum provider_error_kind;
  for (const auto& [reason, kind] :
       {std::pair{"refusal", refusal}, std::pair{"model_context_window_exceeded", context_overflow},
        std::pair{"schema_enforcement_failed", transient}}) {
    const auto out = decode(
        anthropic_messages,
        {start(0, R"({"type":"text","text":"one"})"), start(1, R"({"type":"tool_use","id":"t","name":"ls"})"),
         fmt::format(R"({{"type":"message_delta","delta":{{"stop_reason":"{}"}}}})", reason)});
    EXPECT_EQ(out.draft.error.value().kind, kind);
  }
}

TEST(responses_stream, reads_reasoning_text_and_calls) {
  const auto item = [](std::string_view members) {
    return fmt::format(R"({{"type":"response.output_item.done","item":{{{}}}}})", members);
  };
  std::vector<std::string> events{
      item(R"("type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"E")"),
      item(R"("type":"reasoning","id":"rs_2","summary":[])"),
      R"({"type":"response.output_text.delta","delta":"Hi"})",
      item(R"("type":"message","phase":"commentary","content":[{"type":"output_text","text":"Hi"}])"),
      item(R"("type":"function_call","id":"fc_1","call_id":"c","name":"ls","arguments":"{}")")};
  EXPECT_TRUE(decode(openai_responses, events).draft.error);
  events.emplace_back(
      R"({"type":"response.completed","response":{"usage":{"input_tokens":5,"input_tokens_details":{"cache_write_tokens":4}}}})");
  const auto out = decode(openai_responses, events);
  EXPECT_THAT(out.blocks, ElementsAre(R"({"type":"reasoning","summary":[],"encrypted_content":"E"})", "Hi",
                                      R"("phase":"commentary")", "c ls {}"));
  EXPECT_EQ(out.draft.usage.value().input, 5);
  EXPECT_EQ(out.draft.usage.value().cache_write, 4);
}

TEST(any_stream, damaged_events_never_yield_text_that_cannot_be_stored) {
  const std::string event =
      R"({"type":"content_block_delta","delta":{"text":"\ud83d\ude00é"},"choices":[{"delta":{"content":"\u20ac\\",)"
      R"("tool_calls":[{"index":0,"id":"a","function":{"name":"n","arguments":"{\"a\":[1]}"}}]}}]})";
  for (unsigned seed = 1; seed <= 1000; ++seed) {
    std::minstd_rand random{seed};
    auto damaged = event;
    for (int edit = 0; edit < 3; ++edit)
      damaged[random() % damaged.size()] = "\"\\{}[]:,u\xED "[random() % 11];
    for (const auto* protocol : {&chat_completions, &anthropic_messages}) {
      const auto out = decode(*protocol, {damaged, "[DONE]"});
      EXPECT_TRUE(parse_json(json::serialize(json::array{to_json(out.blocks), out.streamed}))) << seed;
    }
  }
}

} // namespace
} // namespace holdfast
