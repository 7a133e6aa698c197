#include "app/providers/answer_draft.hpp"

namespace holdfast {
namespace {

struct filtered_answer {
  std::string text;
  /// What a client shows before the answer ends, when each delta has one byte.
  std::string streamed_text;
  bool is_call_as_text{};
};

filtered_answer filter_answer(std::string_view raw_text) {
  answer_draft draft;
  filtered_answer answer;
  for (const char byte : raw_text) {
    draft.open_text() += byte;
    const auto delta = draft.pop_text_delta();
    answer.streamed_text = delta.replaces ? delta.text : answer.streamed_text + delta.text;
  }
  draft.finalize_blocks(std::vector<std::string>{"ls"});
  answer.text = text_of(draft.blocks);
  answer.is_call_as_text = draft.error && draft.error->kind == provider_error_kind::tool_call_as_text;
  return answer;
}

TEST(answer_text, loses_think_tags_and_reply_tags_also_while_it_streams) {
  const std::pair<const char*, const char*> rows[] = {
      {"<think>They want a greeting.</think>\n\nGood morning.", "Good morning."},
      {"\n<thinking>a `b</thinking>Hi", "Hi"},
      {"[THINK]x[/THINK]Hi", "Hi"},
      {"<think>never closed", ""},
      {"One.\n<think>x</think>\nTwo.", "One.\nTwo."},
      {"One <think>x</think> two.", "One two."},
      {"The opening tag was in the prompt.\n</think>\n\nHi", "Hi"},
      {"<think>x</think><final>Hi</final>", "Hi"},
      {"[[reply_to_current]] It opens at nine.", "It opens at nine."},
      {"Yes [[ reply_to: 12 ]] indeed[[audio_as_voice]]", "Yes indeed"}};
  for (const auto& [raw_text, expected] : rows) {
    const auto answer = filter_answer(raw_text);
    EXPECT_EQ(answer.text, expected);
    EXPECT_EQ(answer.streamed_text, expected);
  }
}

TEST(answer_text, keeps_code_and_text_that_only_looks_like_markup) {
  for (const auto* text :
       {"Use `<think>` and `</think>`.",
        "```xml\n<think>x</think>\n<tool_call>{}</tool_call>\n[[reply_to_current]]\n```",
        "The <think> and </think> tags, and the <tool_call> tag.", "Write \"<think>\" first.",
        "a < b, [[wiki link]], x[[1]], <b>é</b> <", "[[ -f a", "Step 2: it ends at </think>\nStep 3",
        R"(Wrap it in "<think>" and "</think>", not '<tool_call>'.)",
        "~~~\n<think>plan</think>\n<tool_call>{}</tool_call>\n~~~", "  indented",
        R"({"name":"Ada","arguments":[]})", "List<final>s"}) {
    const auto answer = filter_answer(text);
    EXPECT_EQ(answer.text, text);
    EXPECT_TRUE(answer.text.starts_with(answer.streamed_text)) << text;
    EXPECT_FALSE(answer.is_call_as_text) << text;
  }
}

TEST(answer_text, a_tool_call_written_as_text_is_an_error_and_is_never_streamed) {
  for (const auto* markup :
       {"<tool_call>\n{\"name\": \"ls\", \"arguments\": {}}\n</tool_call>", "<function=ls>\n</function>",
        "[TOOL_CALLS]ls[ARGS]{}", "<｜tool▁calls▁begin｜>ls", "<|tool_calls_section_begin|>functions.ls:0",
        "<function_calls><invoke name=\"ls\">", R"({"name": "ls", "parameters": {}})"}) {
    const auto answer = filter_answer(markup);
    EXPECT_TRUE(answer.is_call_as_text) << markup;
    EXPECT_EQ(answer.streamed_text, "") << markup;
  }
}

} // namespace
} // namespace holdfast
