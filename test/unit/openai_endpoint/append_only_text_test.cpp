#include "app/openai_endpoint/append_only_text.hpp"

namespace holdfast {
namespace {

TEST(append_only_text, a_retry_that_says_the_same_is_not_sent_twice) {
  append_only_text text;
  EXPECT_EQ(text.add("\nOne tw", false), "One tw");
  EXPECT_EQ(text.add("One", true), "");
  EXPECT_EQ(text.add(" two", false), "o");
  EXPECT_EQ(text.finish("One two three"), " three");
}

TEST(append_only_text, an_answer_that_contradicts_what_was_sent_is_noticed) {
  for (const auto* answer : {"Another answer", "One"}) {
    append_only_text text;
    text.add("One two", false);
    EXPECT_EQ(text.finish(answer), std::nullopt) << answer;
  }
}

TEST(append_only_text, words_after_a_tool_call_are_a_new_paragraph) {
  append_only_text text;
  text.add("Let me look.", false);
  text.end_step();
  text.end_step();
  EXPECT_EQ(text.add("Found it. ", true), "\n\nFound it. ");
  EXPECT_EQ(text.finish("Found it."), "");
}

TEST(append_only_text, a_retried_step_that_calls_a_tool_is_sent_as_a_new_paragraph) {
  append_only_text text;
  text.add("Reading the", false);
  EXPECT_EQ(text.add("Listing", true), std::nullopt);
  EXPECT_EQ(text.add(" files.", false), std::nullopt);
  EXPECT_EQ(text.end_step(), "\n\nListing files.");
  EXPECT_EQ(text.finish("Done."), "\n\nDone.");
}

TEST(append_only_text, inserted_paragraphs_are_separated_from_the_answer) {
  append_only_text text;
  EXPECT_EQ(text.insert_paragraph("First."), "First.");
  EXPECT_EQ(text.insert_paragraph("Second."), "\n\nSecond.");
  EXPECT_EQ(text.finish("Done."), "\n\nDone.");
}

} // namespace
} // namespace holdfast
