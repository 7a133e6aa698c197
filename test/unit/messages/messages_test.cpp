#include <gtest/gtest.h>

#include "messages/session.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

TEST(json_codec, the_stored_form_of_blocks_and_ids_is_fixed) {
  const std::vector<block> blocks{text_block{"hi"}, tool_result_block{"a", "read", "x", true}};
  const auto* text =
      R"([{"type":"text","text":"hi"},{"type":"toolResult","id":"a","name":"read","text":"x","isError":true}])";
  EXPECT_EQ(json::serialize(to_json(blocks)), text);
  EXPECT_EQ(to_json(parse_json(text).and_then(from_json<std::vector<block>>).value()), to_json(blocks));
  EXPECT_EQ(to_json(call_id{(1LL << 60) + 1}), "1152921504606846977");
}

TEST(json_codec, an_error_names_the_path_and_what_was_expected) {
  const auto wrong = parse_json(R"({"blocks":[{"type":"text","text":1}]})").and_then(from_json<submit>);
  EXPECT_EQ(wrong.error().message, "blocks[0].text must be a string");
  EXPECT_FALSE(from_json<call_id>("12x"));
  EXPECT_EQ(from_json<approval_decision>("allow-always"), approval_decision::allow_always);
}

TEST(session_keys, a_bare_name_is_expanded_and_a_malformed_key_is_refused) {
  const agent_id agent{"main"};
  EXPECT_EQ(parse_session_key(" work ", agent), session_key{"agent:main:work"});
  for (const auto& key : {std::string{}, std::string{"agent:x"}, std::string{"a\nb"}, std::string(600, 'x')})
    EXPECT_FALSE(parse_session_key(key, agent)) << key;
  EXPECT_EQ(kind_of({"agent:main:acp:1"}), session_kind::acp);
  EXPECT_EQ(kind_of({"agent:main:acp-bridge:1"}), session_kind::direct);
}

TEST(text, clipping_never_splits_a_character) {
  const std::string text = "aé€🙂aé€🙂aé€🙂";
  for (std::size_t limit = 0; limit <= text.size(); ++limit) {
    const auto clipped = clip_middle(text, limit);
    EXPECT_EQ(valid_utf8(clipped), clipped);
  }
}

TEST(text, invalid_bytes_are_replaced_and_valid_ones_are_kept) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"3\32745 cm", "3\uFFFD45 cm"}, {"Jos\xE9\nCaf\xE9;1", "Jos\uFFFD\nCaf\uFFFD;1"},
      {"\xE9é", "\uFFFDé"},           {"\xF0\x9Fx", "\uFFFDx"},
      {"x\xE2\x82", "x\uFFFD"},       {"\xED\xA0\x80x", "\uFFFDx"},
      {"\xC0\xAFx", "\uFFFDx"},       {"\xF4\x90\x80\x80", "\uFFFD"},
      {"\xFF\x80", "\uFFFD\uFFFD"}};
  for (const auto& [bytes, expected] : cases) {
    EXPECT_FALSE(is_valid_utf8(bytes)) << expected;
    EXPECT_EQ(valid_utf8(bytes), expected);
    EXPECT_TRUE(is_valid_utf8(expected));
  }
}

TEST(replies, one_that_is_dropped_says_so_and_one_that_is_kept_is_kept_once) {
  std::vector<result<int>> answers;
  const auto make = [&] {
    return reply<int>{[&](result<int> answer) { answers.push_back(std::move(answer)); }};
  };
  make();
  EXPECT_EQ(answers.at(0).error().code, error_code::unavailable);
  const auto respond = make();
  respond(1);
  respond(2);
  EXPECT_EQ(answers.size(), 2U);
  EXPECT_EQ(answers.back(), 1);
}

} // namespace
} // namespace holdfast
