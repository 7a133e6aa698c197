#include "config/variables.hpp"

namespace holdfast {
namespace {

using env_values = std::map<std::string, std::string>;

TEST(env_file, reads_comments_quotes_and_escapes) {
  const std::pair<std::string, std::string> cases[] = {
      {"A= # fill this in", ""},       {"A=\t# fill this in", ""},
      {"A=b\t# comment", "b"},         {"A=b#c", "b#c"},
      {"export\tA = b=c ", "b=c"},     {R"(A="b\"c" # "comment")", "b\"c"},
      {R"(A="b\\")", "b\\"},           {R"(A="b\nc\$d\q")", "b\nc$d\\q"},
      {R"(A='b\n # c')", "b\\n # c"},  {R"(A='it\'s')", "it's"},
      {R"(A='C:\bin\')", "C:\\bin\\"}, {"A=`b\"'`", "b\"'"},
      {"A=\"b\r\nc\"", "b\nc"},        {"# caf\xE9\rA=b", "b"}};
  for (const auto& [line, expected] : cases)
    EXPECT_EQ(parse_env_file(line + "\r\nZ='z'"), (env_values{{"A", expected}, {"Z", "z"}})) << line;
}

TEST(env_file, rejects_an_ambiguous_line_by_number) {
  const std::pair<std::string, std::string> cases[] = {
      {"A=#fill this in", "starts with #"}, {R"(A="b"c")", "text after its closing quote"},
      {R"(A="b\")", "no closing quote"},    {"A=caf\xE9", "not UTF-8"},
      {"set A=b", "expected NAME=value"},   {"=b", "expected NAME=value"},
      {"A", "expected NAME=value"}};
  for (const auto& [line, cause] : cases) {
    const auto parsed = parse_env_file("Z=z\n" + line + '\n');
    ASSERT_FALSE(parsed) << line;
    EXPECT_THAT(parsed.error().message,
                testing::AllOf(testing::StartsWith("2: "), testing::HasSubstr(cause)));
  }
}

TEST(env_file, reads_back_every_value_that_it_writes) {
  constexpr std::string_view alphabet = "an\"'`\\#$ \t\r\n=";
  std::mt19937 random{7};
  for (int round = 0; round < 5000; ++round) {
    std::string value(random() % 7, ' ');
    for (char& byte : value) byte = alphabet[random() % alphabet.size()];
    ASSERT_EQ(parse_env_file(format_env_line("A", value) + format_env_line("B", value)),
              (env_values{{"A", value}, {"B", value}}))
        << value;
  }
}

} // namespace
} // namespace holdfast
