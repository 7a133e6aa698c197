#include "app/tools/files/file_tools.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/unit/tools/hosting.hpp"

namespace holdfast {
namespace {

namespace fs = std::filesystem;
using enum tool_operation;
using testing::EndsWith;
using testing::HasSubstr;

json::object editing(std::string_view path,
                     std::initializer_list<std::pair<const char*, const char*>> pairs) {
  json::array edits;
  for (const auto& [from, to] : pairs) edits.push_back(json::object{{"oldText", from}, {"newText", to}});
  return {{"path", path}, {"edits", edits}};
}

class file_tools_test : public hosting {
 protected:
  file_tools_test() { host.offer("files", file_tools(pool, config)); }

  call_row prepared(std::string name, json::object arguments) {
    auto call = new_call(std::move(name), std::move(arguments));
    call.evidence = perform<tool_prepared>(prepare, call).evidence;
    return call;
  }

  void expect_refused(const std::string& path, const std::string& why) {
    SCOPED_TRACE(path);
    EXPECT_THAT(use("read", {{"path", path}}), HasSubstr(why));
    EXPECT_THAT(use("write", {{"path", path}, {"content", "x"}}), HasSubstr(why));
    EXPECT_THAT(use("edit", editing(path, {{"secret", "x"}})), HasSubstr(why));
  }
};

TEST_F(file_tools_test, writes_lists_and_reads_a_range) {
  EXPECT_EQ(use("write", {{"path", "a/b/c.txt"}, {"content", "1\n2\n3\n4"}}), "Wrote a/b/c.txt (7 bytes).");
  EXPECT_EQ(use("ls"), "a/");
  EXPECT_EQ(use("ls", {{"path", "a/b/"}}), "c.txt");
  EXPECT_EQ(use("read", {{"path", (workspace / "a/b/c.txt").string()}}), "1\n2\n3\n4");
  EXPECT_EQ(use("read", {{"path", "a/b/c.txt"}, {"offset", 2}, {"limit", 2}}),
            "2\n3\n[lines 2-3; there is more at offset 4]");
  EXPECT_THAT(use("read", {{"path", "a/b/c.txt"}, {"offset", 9}}), EndsWith("the file has 4 lines"));
  EXPECT_EQ(use("read", {{"path", "x/y"}}), "error: x/y does not exist");
  EXPECT_EQ(use("write", {{"path", "a"}, {"content", ""}}), "error: a is a folder");
}

TEST_F(file_tools_test, an_edit_keeps_the_mode_the_line_ends_and_the_mark) {
  for (const auto& [before, after] :
       std::vector<std::pair<std::string, std::string>>{{"a\nb\nc\n", "a\nx\ny\nc\n"},
                                                        {"\xEF\xBB\xBF"
                                                         "a\r\nb\r\nc\r\n",
                                                         "\xEF\xBB\xBF"
                                                         "a\r\nx\r\ny\r\nc\r\n"},
                                                        {"a\rb\rc\r", "a\rx\ry\rc\r"},
                                                        {"a\r\nb\r\nc\n", "a\r\nx\r\ny\r\nc\n"}}) {
    put_file("f", before);
    fs::permissions(workspace / "f", fs::perms{0750});
    EXPECT_EQ(use("read", {{"path", "f"}}), "a\nb\nc\n");
    use("edit", editing("f", {{"a\nb", "a\nx\ny"}}));
    EXPECT_EQ(file("f"), after);
    EXPECT_EQ(fs::status(workspace / "f").permissions(), fs::perms{0750});
  }
}

TEST_F(file_tools_test, edits_apply_to_the_original_and_all_or_none) {
  put_file("f", "one two two");
  EXPECT_THAT(use("edit", editing("f", {{"one", "1"}, {"two", "2"}})),
              HasSubstr("edits[1].oldText occurs more than once"));
  EXPECT_THAT(use("edit", editing("f", {{"three", "3"}})), HasSubstr("is not in the file"));
  EXPECT_THAT(use("edit", editing("f", {{"one t", "1"}, {"two t", "2"}})), HasSubstr("overlaps"));
  EXPECT_EQ(file("f"), "one two two");
  use("edit", editing("f", {{"two two", "one"}, {"one", "two"}}));
  EXPECT_EQ(file("f"), "two one");
}

TEST_F(file_tools_test, a_change_is_settled_by_its_hashes) {
  put_file("f", "a");
  const auto call = prepared("edit", editing("f", {{"a", "ab"}}));
  EXPECT_EQ(file("f"), "a");
  put_file(fmt::format(".holdfast-{}.tmp", call.id), "torn");
  for (int crash = 0; crash < 2; ++crash) {
    EXPECT_FALSE(perform(settle, call).is_error);
    EXPECT_EQ(file("f"), "ab");
  }
  EXPECT_EQ(use("ls"), "f");
  put_file("f", "a, from someone else");
  EXPECT_THAT(perform<tool_unknown>(settle, call).reason, HasSubstr("neither"));
  EXPECT_EQ(file("f"), "a, from someone else");

  EXPECT_FALSE(perform(settle, prepared("write", {{"path", "new/g"}, {"content", "g"}})).is_error);
  EXPECT_EQ(file("new/g"), "g");
}

TEST_F(file_tools_test, no_link_leads_out_of_the_workspace) {
  put_file("../outside", "secret");
  put_file("../workspace2", "secret");
  fs::create_symlink("../outside", workspace / "link");
  fs::create_symlink("..", workspace / "up");
  fs::create_symlink("../unborn", workspace / "dangling");
  for (const auto* path : {"../outside", "../workspace2", "~/outside", "link", "up/outside", "up/new/file",
                           "no/../../outside", "no/../link", "dangling"})
    expect_refused(path, "is refused");
  EXPECT_THAT(use("write", {{"path", "dangling/x"}, {"content", ""}}), HasSubstr("error"));
  EXPECT_THAT(use("write", {{"path", "no/../up/x"}, {"content", ""}}), HasSubstr("error"));
  EXPECT_THAT(use("ls", {{"path", "up"}}), HasSubstr("outside the workspace"));
  fs::create_hard_link(root / "outside", workspace / "hard");
  expect_refused("hard", "other hard links");
  EXPECT_EQ(file("../outside"), "secret");
  EXPECT_FALSE(fs::exists(root / "unborn") || fs::exists(root / "new") || fs::exists(root / "x"));
}

TEST_F(file_tools_test, a_link_inside_the_workspace_is_written_through) {
  put_file("f", "a");
  fs::create_symlink(workspace / "f", workspace / "link");
  use("edit", editing("link", {{"a", "b"}}));
  EXPECT_EQ(file("f"), "b");
  EXPECT_TRUE(fs::is_symlink(workspace / "link"));
}

TEST_F(file_tools_test, the_gateways_own_files_are_refused_without_being_opened) {
  const std::vector<fs::path> own{paths.database(), paths.database().string() + "-wal", paths.token(),
                                  paths.config};
  const file_descriptor opens{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  for (const auto& path : own) {
    put_file(path, "secret");
    fs::create_symlink(path, workspace / ("soft" + path.filename().string()));
    fs::create_hard_link(path, workspace / ("hard" + path.filename().string()));
    ASSERT_GE(::inotify_add_watch(opens.get(), path.c_str(), IN_OPEN), 0);
  }
  for (const auto& folder : {workspace, root, paths.state}) {
    use_workspace(folder);
    expect_refused(paths.database().string() + "-journal", "gateway's own files");
    expect_refused(paths.prompts() / "owner-0", "gateway's own files");
    for (const auto& path : own) {
      expect_refused(path, "gateway's own files");
      expect_refused(workspace / ("soft" + path.filename().string()), "gateway's own files");
      expect_refused(workspace / ("hard" + path.filename().string()), "is refused");
    }
  }
  std::array<char, 4096> events{};
  EXPECT_EQ(::read(opens.get(), events.data(), events.size()), -1);
}

TEST_F(file_tools_test, the_default_workspace_works_and_skills_are_read_only) {
  use_workspace(paths.default_workspace());
  EXPECT_EQ(use("write", {{"path", "f"}, {"content", "a"}}), "Wrote f (1 bytes).");
  fs::create_directories(paths.skills());
  put_file(paths.skills() / "SKILL.md", "how");
  EXPECT_EQ(use("read", {{"path", "../skills/SKILL.md"}}), "how");
  EXPECT_THAT(use("write", {{"path", "../skills/SKILL.md"}, {"content", ""}}), HasSubstr("is refused"));
}

TEST_F(file_tools_test, read_reports_invalid_utf8_and_keeps_escape_sequences) {
  put_file("f", "3\32745 cm\n");
  EXPECT_EQ(use("read", {{"path", "f"}}),
            "3\uFFFD45 cm\n[The text is not valid UTF-8: U+FFFD replaces the invalid bytes.]");
  // An edit must be able to match what was read.
  put_file("f", "\x1b[31m\uFFFD");
  EXPECT_EQ(use("read", {{"path", "f"}}), "\x1b[31m\uFFFD");
}

TEST_F(file_tools_test, an_edit_of_a_file_in_another_encoding_is_ascii_or_refused) {
  // The second line is Shift_JIS, and its last byte is a backslash in ASCII.
  put_file("f", "Caf\xE9;12\n\x95\\\n");
  EXPECT_THAT(use("edit", editing("f", {{"Caf\uFFFD", "Bar"}})), HasSubstr("not UTF-8"));
  EXPECT_THAT(use("edit", editing("f", {{"12", "12 €"}})), HasSubstr("must be ASCII"));
  EXPECT_THAT(use("edit", editing("f", {{"\\", "/"}})), HasSubstr("inside a multibyte character"));
  use("edit", editing("f", {{"12", "13"}}));
  EXPECT_EQ(file("f"), "Caf\xE9;13\n\x95\\\n");

  const std::string utf16{"x\0y\0", 4};
  put_file("f", utf16);
  EXPECT_THAT(use("edit", editing("f", {{"x", "zz"}})), HasSubstr("UTF-16"));
  EXPECT_EQ(file("f"), utf16);
}

TEST_F(file_tools_test, read_pages_through_a_long_line_without_splitting_a_character) {
  std::string line;
  for (int index = 0; index < 20'000; ++index) line += fmt::format("€🙂{}", index % 10 == 0 ? "x" : "");
  put_file("f", "first\r\n" + line + "\r\nlast");
  std::string joined;
  int page_count = 0;
  for (std::int64_t skip_bytes = 0; ++page_count < 10;) {
    const auto page = use("read", {{"path", "f"}, {"offset", 2}, {"skipBytes", skip_bytes}});
    const auto note_offset = page.find("\n[truncated");
    joined += page.substr(0, note_offset);
    if (note_offset == std::string::npos) break;
    skip_bytes = std::stoll(page.substr(page.rfind(' ')));
  }
  EXPECT_EQ(page_count, 3);
  EXPECT_TRUE(joined == line + "\nlast");

  put_file("f", "a€b\nc");
  EXPECT_EQ(use("read", {{"path", "f"}, {"skipBytes", 2}}), "€b\nc");
  EXPECT_EQ(use("read", {{"path", "f"}, {"skipBytes", 9}}),
            "error: skipBytes 9 is past the end: line 1 has 5 bytes");
  EXPECT_EQ(use("read", {{"path", "f"}, {"offset", 2}, {"skipBytes", 9}}),
            "error: skipBytes 9 is past the end: line 2 has 1 bytes");
}

TEST_F(file_tools_test, pipes_and_huge_files_get_a_prompt_answer) {
  ASSERT_EQ(::mkfifo((workspace / "pipe").c_str(), 0600), 0);
  expect_refused("pipe", "is not a regular file");
  put_file("huge", std::string(100'000, 'x'));
  fs::resize_file(workspace / "huge", 20UL << 30);
  EXPECT_THAT(use("read", {{"path", "huge"}}), HasSubstr("line 1 is longer than"));
  EXPECT_THAT(use("edit", editing("huge", {{"x", "y"}})), HasSubstr("larger than 8 MiB"));
  EXPECT_FALSE(perform(settle, prepared("write", {{"path", "huge"}, {"content", "small"}})).is_error);
  EXPECT_EQ(file("huge"), "small");
}

} // namespace
} // namespace holdfast
