#include "config/json5_edit.hpp"

namespace holdfast {
namespace {

using testing::HasSubstr;

TEST(json5, reads_every_form) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"\uFEFF// note\r\n{a: 1, /* b */ 'c': [1, 2,],\r\n}\r\n", R"({"a":1,"c":[1,2]})"},
      {"{$a_1: 1, clé: 'café', \\u0062: 2}", R"({"$a_1":1,"clé":"café","b":2})"},
      {"{\u00A0a\u2003:\u2028null}", R"({"a":null})"},
      {"[0x1F, -0XA, +1, .5, 5., 1e3, 0, -0.25]", "[31,-10,1,0.5,5.0,1000.0,0,-0.25]"},
      {"[123456789012345678, 18446744073709551615]", "[123456789012345678,18446744073709551615]"},
      {R"(['\x41\u00e9\ud83e\udd9e\v\0\q\'"'])", R"(["Aé🦞\u000b\u0000q'\""])"},
      {"['a\\\r\nb\\\nc // d']", R"(["abc // d"])"},
      {"// only a note", "{}"},
      {"{a: 1 // note\r, b: 2}", R"({"a":1,"b":2})"},
  };
  for (const auto& [text, expected] : rows) {
    const auto parsed = parse_json5(text);
    ASSERT_TRUE(parsed) << text << ": " << parsed.error().message;
    EXPECT_EQ(parsed->value, json::parse(expected)) << text;
  }
  EXPECT_TRUE(std::isinf(parse_json5("-Infinity")->value.as_double()));
  EXPECT_TRUE(std::isnan(parse_json5("NaN")->value.as_double()));
}

TEST(json5, names_the_line_and_the_cause) {
  const std::pair<std::string, std::string> rows[] = {
      {"{\r\n a: {b: 1\r\n c: 2}}", "3: a: expected a comma or } after the value on line 2"},
      {"{\n a: hello}", "2: a: expected a value; text needs quotes"},
      {"{\n a: \u201Cx\u201D}", "2: a: curly quotes"},
      {"{a: 1,\n a: 2}", "2: a: the key is also on line 1"},
      {"{\n a: 'caf\xE9'}", "2: the file is not UTF-8"},
      {"{\n a: [1,\n", "2: a: the bracket on this line has no closing ]"},
      {"{a: 'x\n'}", "1: a: the string is not closed"},
      {"{a: 'C:\\users'}", "write a backslash as"},
      {"{a: '\\ud83d'}", "half of a surrogate pair"},
      {"{a: 007}", "cannot begin with 0"},
      {"{} }", "expected the end of the file"},
      {"{a: 1 /* x", "never closed"},
      {std::string(100'000, '['), "nested more than"},
  };
  for (const auto& [text, expected] : rows) {
    const auto parsed = parse_json5(text);
    ASSERT_FALSE(parsed) << expected;
    EXPECT_THAT(parsed.error().message, HasSubstr(expected));
  }
}

TEST(json5, an_edit_changes_nothing_else) {
  const struct {
    std::string before;
    std::vector<std::string> keys;
    json::value value;
    std::string after;
  } rows[] = {
      {"{\n  a: 1, // why\n}", {"a"}, 2, "{\n  a: 2, // why\n}"},
      {"{\r\n\ta: 1 // why\r\n}", {"b"}, true, "{\r\n\ta: 1, // why\r\n\t\"b\": true\r\n}"},
      {"{\n  \"a\": 1,\n  \"b\": 2\n}", {"b"}, nullptr, "{\n  \"a\": 1\n}"},
      {"{a: 1, b: 2}", {"a"}, nullptr, "{b: 2}"},
      {"{a: 1}", {"b", "c"}, nullptr, "{a: 1}"},
      {"// top", {"a", "b"}, 0.5, "// top\n{\n  \"a\": {\n    \"b\": 0.5\n  }\n}\n"},
  };
  for (const auto& row : rows) EXPECT_EQ(edit_json5(row.before, row.keys, row.value).value(), row.after);
}

TEST(json5, random_edits_agree_with_the_same_edits_of_the_value) {
  std::mt19937 random{7};
  std::string text = "// top\n{a: {b: 1 /* in */ , c: [1]}, // side\n b: 'x'\n, c: {}}";
  auto expected = parse_json5(text)->value;
  for (int round = 0; round < 400; ++round) {
    std::vector<std::string> keys(1 + (random() % 3));
    for (auto& key : keys) key = static_cast<char>('a' + (random() % 3));
    const auto value = random() % 2 ? json::value(round) : json::value();
    auto* at = &expected;
    for (const auto& key : std::span{keys}.first(keys.size() - 1)) {
      if (value.is_null()) {
        at = at && at->is_object() ? at->get_object().if_contains(key) : nullptr;
      } else {
        at = &at->as_object()[key];
        if (!at->is_object()) at->emplace_object();
      }
    }
    if (!value.is_null())
      at->as_object()[keys.back()] = value;
    else if (at && at->is_object())
      at->get_object().erase(keys.back());
    text = edit_json5(text, keys, value).value();
    ASSERT_EQ(parse_json5(text).value().value, expected) << text;
  }
  EXPECT_THAT(text, HasSubstr("// top"));
}

} // namespace
} // namespace holdfast
