#include "app/channels/text/render.hpp"

#include <gmock/gmock.h>

#include "app/channels/text/document.hpp"
#include "app/channels/text/replaced.hpp"
#include "app/io/json_fields.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

using enum text_dialect;
using testing::ElementsAre;

std::string rendered(std::string_view source, text_dialect dialect) {
  return fmt::to_string(fmt::join(render_messages(source, dialect, 4000), "<cut>"));
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(rendering, telegram_gets_html) {
  for (const auto& [source, html] : std::initializer_list<std::pair<const char*, const char*>>{
           {"# Title\n\n**b** *i* ~~s~~ `c`", "<b>Title</b>\n\n<b>b</b> <i>i</i> <s>s</s> <code>c</code>"},
           {"<b>1 < 2</b> & &copy; &#60; &nope;", "&lt;b&gt;1 &lt; 2&lt;/b&gt; &amp; © &lt; &amp;nope;"},
           {"```c++\na<b\n```", "<pre><code class=\"language-c++\">a&lt;b</code></pre>"},
           {"```\"><i>\nx\n```", "<pre>x</pre>"},
           {"[a](https://e.com/?a=1&b=\"2\")", "<a href=\"https://e.com/?a=1&amp;b=%222%22\">a</a>"},
           {"[you](tg://user?id=1)", "you (tg://user?id=1)"},
           {"> a\n>\n> > b\n\nc", "<blockquote>a\n\nb</blockquote>\n\nc"},
           {"**a `b`**", "<b>a</b> <code>b</code>"},
           {"a\n\n- b\n  - c\n- [x] d\n\n3. e\n4. f\n\ng", "a\n\n• b\n  • c\n☑ d\n\n3. e\n4. f\n\ng"},
           {"|a|bb|\n|---|---|\n|ccc|d|", "<pre>a   | bb\nccc | d</pre>"},
           {"snake_case_name 2 * 3\nnext", "snake_case_name 2 * 3\nnext"},
           {"[a]: b", "[a]: b"},
           {" \n", ""},
       })
    EXPECT_EQ(rendered(source, telegram_html), html) << source;
}

TEST(rendering, discord_gets_no_markup_that_was_not_meant) {
  for (const auto& [source, text] : std::initializer_list<std::pair<const char*, const char*>>{
           {"__b__ _i_ [a](https://e.com/(x))", "**b** *i* [a](https://e.com/%28x%29)"},
           {"a_b_c ||no spoiler|| \\*x\\*", R"(a\_b\_c \|\|no spoiler\|\| \*x\*)"},
           {"-# small\n\\> no quote", "\\-# small\n\\> no quote"},
           {"@everyone @here <@&1>", "@\u200beveryone @\u200bhere \\<@&1>"},
           {"see https://e.com/a_b_c", "see https://e.com/a_b_c"},
           {"````\n```\n````", "```\n`\u200b`\u200b`\n```"},
           {"``a`b``", "`` a`b ``"},
           {"> a\n> b", "> a\n> b"},
       })
    EXPECT_EQ(rendered(source, discord_markdown), text) << source;
}

TEST(rendering, slack_gets_blocks_in_which_text_stays_text) {
  const auto message =
      parse_json(rendered("**b** <!channel> \\*x\\* https://e.com.\n```\nc\n```", slack_blocks)).value();
  EXPECT_EQ(text_at(message, "text"), "*b* &lt;!channel&gt; *x* https://e.com.\n\n```\nc\n```");
  EXPECT_EQ(value_at(list_at(message, "blocks").at(0), "elements"), parse_json(R"([
    {"type":"rich_text_section","elements":[
      {"type":"text","text":"b","style":{"bold":true}}, {"type":"text","text":" <!channel> *x* "},
      {"type":"link","text":"https://e.com","url":"https://e.com"}, {"type":"text","text":".\n\n"}]},
    {"type":"rich_text_preformatted","elements":[{"type":"text","text":"c"}]}])")
                                                                        .value());
}

TEST(rendering, markdown_that_fits_is_left_as_it_is) {
  EXPECT_EQ(rendered("# a\n\n* <b>", markdown), "# a\n\n* <b>");
}

TEST(splitting, prefers_paragraphs_then_words) {
  EXPECT_THAT(render_messages("aaaa bbbb cc\n\ndd eeee ffff gggg hhhh iiii", plain, 20),
              ElementsAre("aaaa bbbb cc", "dd eeee ffff gggg ", "hhhh iiii"));
}

TEST(splitting, keeps_a_code_block_whole_if_it_fits_and_fences_each_part_if_not) {
  EXPECT_THAT(render_messages("some words before\n```\na\n\nb\nc\nd\n```", discord_markdown, 30),
              ElementsAre("some words before", "```\na\n\nb\nc\nd\n```"));
  EXPECT_THAT(render_messages("```py\n  one line\n  two lines\n  three\n```", discord_markdown, 32),
              ElementsAre("```py\n  one line\n  two lines\n```", "```py\n  three\n```"));
}

TEST(splitting, keeps_joined_emoji_flags_and_accents_whole) {
  for (const std::string cluster : {"👩‍👩‍👧", "🇩🇪", "👍🏽", "e\u0301"})
    for (std::size_t limit = 20; limit < 30; ++limit)
      for (const auto& body : render_messages(repeated(cluster, 40), plain, limit))
        EXPECT_EQ(replaced(body, cluster, ""), "") << cluster << " within " << limit;
}

TEST(splitting, counts_utf16_units_and_telegrams_hundred_styles) {
  EXPECT_EQ(render_messages(repeated("😀", 2048), telegram_html, 4096).size(), 1U);
  EXPECT_EQ(render_messages(repeated("😀", 2049), telegram_html, 4096).size(), 2U);
  EXPECT_EQ(render_messages(repeated("*a* ", 101), telegram_html, 4096).size(), 2U);
}

std::string random_markdown(std::mt19937& random) {
  constexpr std::string_view pieces[] = {"word",
                                         "word ",
                                         " ",
                                         "\n",
                                         "\n\n",
                                         "**",
                                         "*",
                                         "_",
                                         "~~",
                                         "`",
                                         "\n```\n",
                                         "\n```js\n",
                                         "\n> ",
                                         "\n- ",
                                         "\n1. ",
                                         "\n# ",
                                         "<b>",
                                         "</i>",
                                         "&",
                                         "&amp;",
                                         "[a](https://e.com/a_b?c&d)",
                                         "![](https://e.com/i.png)",
                                         "[",
                                         "](",
                                         "😀",
                                         "é",
                                         "漢字",
                                         "\\",
                                         "\n|a|b|\n|---|---|\n|",
                                         "|",
                                         "@everyone",
                                         "<!channel>",
                                         "\n    ",
                                         "\n---\n"};
  std::string text;
  for (auto count = random() % 250; count > 0; --count)
    text += repeated(pieces[random() % std::size(pieces)], random() % 60 == 0 ? 150 : 1);
  return text;
}

std::string without_space(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n' || c == '\t'; });
  return text;
}

/// What Telegram shows. It fails the test for a tag that Telegram lacks, or that is not closed in order.
std::string text_of_html(std::string_view html) {
  std::string text;
  std::vector<std::string> open;
  for (auto at = html.find('<'); at != std::string_view::npos; at = html.find('<')) {
    text += html.substr(0, at);
    const auto tag = html.substr(at + 1, html.find('>', at) - at - 1);
    html.remove_prefix(at + tag.size() + 2);
    if (!tag.starts_with('/')) {
      open.emplace_back(tag.substr(0, tag.find(' ')));
      EXPECT_THAT(open.back(), testing::AnyOf("b", "i", "s", "a", "code", "pre", "blockquote"));
    } else if (!open.empty() && open.back() == tag.substr(1)) {
      open.pop_back();
    } else {
      ADD_FAILURE() << "a stray " << tag;
    }
  }
  EXPECT_THAT(open, testing::IsEmpty());
  return replaced(replaced(replaced(text.append(html), "&lt;", "<"), "&gt;", ">"), "&amp;", "&");
}

std::string text_of_blocks(const json::value& message) {
  std::string text;
  for (const auto& section : list_at(list_at(message, "blocks").at(0), "elements")) {
    for (const auto& element : list_at(section, "elements")) {
      EXPECT_NE(text_at(element, "text"), "");
      text += text_at(element, "text");
    }
  }
  return text;
}

TEST(splitting, any_text_arrives_whole_in_valid_messages_within_the_limit) {
  for (unsigned seed = 1; seed <= 120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random{seed};
    const auto source = random_markdown(random);
    const std::size_t limit = 400 + (random() % 400);
    const auto expected = without_space(chat_document::from_markdown(source, limit / 2).text());
    for (const auto dialect : {telegram_html, discord_markdown, slack_blocks}) {
      std::string shown;
      for (auto body : render_messages(source, dialect, limit)) {
        if (dialect == telegram_html) shown += text_of_html(body);
        if (dialect == slack_blocks) {
          const auto message = parse_json(body).value();
          shown += text_of_blocks(message);
          body = text_at(message, "text");
          EXPECT_EQ(body.find("<!"), std::string::npos);
        }
        if (dialect == discord_markdown)
          EXPECT_EQ((body.size() - replaced(body, "```", "").size()) % 6, 0U) << body;
        EXPECT_LE(chat_length(body), limit);
        EXPECT_EQ(valid_utf8(body), body);
        EXPECT_NE(trim(body), "");
      }
      if (dialect != discord_markdown && !expected.empty()) EXPECT_EQ(without_space(shown), expected);
    }
  }
}

} // namespace
} // namespace holdfast
