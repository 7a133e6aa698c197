#include "app/workspace/prompt_version.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

/// One entry for each id; an empty id is an entry without a record.
std::vector<shared_entry> make_context(const std::vector<std::string>& version_ids) {
  std::vector<shared_entry> context;
  for (const auto& id : version_ids) {
    entry item{.position = std::ssize(context) + 1};
    if (!id.empty()) item.request = request_record{.prompt_version = id};
    context.push_back(std::make_shared<const entry>(item));
  }
  return context;
}

TEST(prompt_uses, begin_with_the_first_answers_version_and_end_with_the_current_one) {
  const auto context = make_context({"", "owner-a", "", "owner-a", "owner-b"});
  EXPECT_THAT(list_prompt_uses(context, "owner-b"),
              ElementsAre(FieldsAre(1, "owner-a"), FieldsAre(4, "owner-b")));
  EXPECT_THAT(list_prompt_uses(context, "owner-c").back(), FieldsAre(5, "owner-c"));
}

TEST(prompt_uses, never_include_a_version_of_another_visibility) {
  const auto context = make_context({"anyone-a", "owner-b"});
  EXPECT_THAT(list_prompt_uses(context, "anyone-c"), ElementsAre(FieldsAre(2, "anyone-c")));
}

TEST(prompt_uses, restart_after_a_compaction_and_at_their_limit) {
  auto context = make_context({"owner-a"});
  context.insert(context.begin(),
                 std::make_shared<const entry>(entry{.position = 2, .source = provenance::summary}));
  EXPECT_THAT(list_prompt_uses(context, "owner-b"), ElementsAre(FieldsAre(2, "owner-b")));
  EXPECT_EQ(find_last_request_record(context), nullptr);

  std::vector<std::string> version_ids(33);
  for (std::size_t index = 0; index < version_ids.size(); ++index)
    version_ids[index] = fmt::format("owner-{}", index);
  context = make_context(version_ids);
  EXPECT_THAT(list_prompt_uses(context, "owner-x"),
              ElementsAre(FieldsAre(32, "owner-32"), FieldsAre(33, "owner-x")));
}

TEST(prompt_change, names_only_the_lines_and_files_that_differ) {
  const auto earlier =
      make_prompt_version("owner", {{"SOUL.md", "same"}, {"MEMORY.md", "a\nb\nc"}, {"BOOTSTRAP.md", "x"}});
  const auto later =
      make_prompt_version("owner", {{"SOUL.md", "same"}, {"USER.md", "Ada"}, {"MEMORY.md", "a\nB\nd\nc"}});
  EXPECT_THAT(describe_prompt_change(*earlier, *later),
              testing::EndsWith("reply.\n\nBOOTSTRAP.md no longer applies.\n\nAda\n\nMEMORY.md has changed.\n"
                                "<removed>\nb\n</removed>\n<added>\nB\nd\n</added>"));
}

} // namespace
} // namespace holdfast
