#include "app/import/transcript.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;

converted_transcript convert(std::string_view events) {
  const auto list = json::parse(events).as_array();
  return convert_transcript({list.data(), list.size()}, [](std::string_view data, std::string_view) {
    return attachment_block{.digest = std::string{data}};
  });
}

std::vector<std::string> lines_of(const converted_transcript& transcript) {
  std::vector<std::string> lines;
  for (const auto& item : transcript.entries) {
    auto& line = lines.emplace_back(fmt::format("{}:", name_of(item.source)));
    for (const auto& part : item.blocks)
      line += ' ' + std::visit(overloaded{[](const text_block& text) { return text.text; },
                                          [](const tool_call_block& call) { return call.id; },
                                          [](const tool_result_block& end) {
                                            return end.id + '=' + (end.is_error ? "error" : end.text);
                                          },
                                          [](const attachment_block& file) { return file.digest; },
                                          [](const provider_block& data) { return data.data; }},
                               part);
  }
  return lines;
}

TEST(imported_transcript, follows_the_current_branch_from_the_last_reset) {
  const auto transcript = convert(R"([
    {"type": "message", "id": "a", "parentId": null, "message": {"role": "user", "content": "old"}},
    {"type": "reset", "id": "b", "parentId": "a"},
    {"type": "message", "id": "c", "parentId": "b", "message": {"role": "user", "content": [{"type": "image", "data": "png"}]}},
    {"type": "message", "id": "d", "parentId": "c", "message": {"role": "assistant", "content": "abandoned"}},
    {"type": "message", "id": "e", "parentId": "c", "message": {"role": "assistant",
     "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "kept"}]}},
    null,
    {"type": "message", "id": "g", "parentId": "lost", "message": {"role": "user", "content": "after damage"}}])");
  EXPECT_THAT(lines_of(transcript), ElementsAre("input: png", "model: kept", "input: after damage"));
  EXPECT_EQ(transcript.messages_before_reset, 1);
  EXPECT_EQ(transcript.unreadable_events, 1);
}

TEST(imported_transcript, every_call_has_one_result_and_an_id_of_its_own) {
  const auto transcript = convert(R"([
    {"type": "message", "message": {"role": "assistant", "content": [{"type": "toolCall", "id": "x"}, {"type": "toolCall", "id": "x"}]}},
    {"type": "message", "message": {"role": "toolResult", "toolCallId": "x", "content": "one"}},
    {"type": "message", "message": {"role": "user", "content": "well?"}},
    {"type": "message", "message": {"role": "toolResult", "toolCallId": "x", "content": "late"}},
    {"type": "message", "message": {"role": "assistant", "content": [{"type": "toolCall", "id": "x"}]}}])");
  EXPECT_THAT(lines_of(transcript),
              ElementsAre("model: import001 import002", "tool: import001=one", "tool: import002=error",
                          "input: well?", "command: late", "model: import003", "tool: import003=error"));
}

TEST(imported_transcript, a_summary_comes_before_the_first_message_that_it_keeps) {
  const auto transcript = convert(R"([
    {"type": "message", "id": "a", "message": {"role": "user", "content": "early"}},
    {"type": "message", "id": "b", "message": {"role": "user", "content": "recent"}},
    {"type": "compaction", "id": "c", "firstKeptEntryId": "b", "summary": "so far"}])");
  EXPECT_THAT(lines_of(transcript), ElementsAre("input: early", "summary: so far", "input: recent"));
}

TEST(imported_transcript, parents_that_form_a_ring_do_not_hang_it) {
  const auto transcript = convert(R"([
    {"type": "message", "id": "a", "parentId": "b", "message": {"role": "user", "content": "one"}},
    {"type": "message", "id": "b", "parentId": "a", "message": {"role": "user", "content": "two"}}])");
  EXPECT_THAT(lines_of(transcript), ElementsAre("input: one", "input: two"));
}

} // namespace
} // namespace holdfast
