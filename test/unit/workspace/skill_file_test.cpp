#include "app/workspace/skill_file.hpp"

namespace holdfast {
namespace {

TEST(skill_file, reads_each_way_to_write_a_yaml_string) {
  for (const std::string description :
       {"It's a café: open", "It's a café: open # a comment", R"("It's a caf\u00e9: open")",
        "'It''s a café: open' # why", ">-\n  It's a café:\n  open", "|\n  It's a café:\n\n  open",
        "It's a\n  café: open", "\n  \"It's a café: open\""}) {
    const auto skill = parse_skill("---\nname: cafe\ndescription: " + description +
                                   "\nmetadata:\n  name: other\n---\nname: body");
    ASSERT_TRUE(skill) << description;
    EXPECT_EQ(skill->name, "cafe");
    EXPECT_EQ(skill->description, "It's a café: open") << description;
  }
}

TEST(skill_file, names_what_is_missing) {
  EXPECT_THAT(parse_skill("# Title").error().message, testing::HasSubstr("does not start with front matter"));
  EXPECT_THAT(parse_skill("---\nname: a\n").error().message, testing::HasSubstr("no closing"));
  EXPECT_THAT(parse_skill("---\nname: a\n---").error().message, testing::HasSubstr("no description"));
}

} // namespace
} // namespace holdfast
