#include "app/diagnostics/log_file.hpp"

#include <fstream>

#include <gmock/gmock.h>

#include "app/io/crypto.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;

struct log_files : testing::Test {
  ~log_files() override { std::filesystem::remove_all(folder); }

  static std::vector<std::string> lines_from(log_reader& reader) {
    std::vector<std::string> lines;
    reader.read([&](std::string_view line) { lines.emplace_back(line); });
    return lines;
  }

  std::filesystem::path folder = std::filesystem::temp_directory_path() / ("holdfast-" + random_uuid());
};

TEST_F(log_files, stay_bounded_and_a_follower_gets_each_line_once) {
  constexpr std::size_t max_bytes = 100;
  log_file log{folder, max_bytes};
  log_reader follower{folder};
  std::vector<std::string> written;
  std::vector<std::string> followed;
  for (int number = 1; number <= 350; ++number) {
    log.append(written.emplace_back(fmt::format("line {}", number)));
    if (number % 7 == 0) std::ranges::copy(lines_from(follower), std::back_inserter(followed));
  }
  EXPECT_EQ(followed, written);

  std::uintmax_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator{folder}) bytes += file.file_size();
  EXPECT_LE(bytes, 2 * max_bytes);
  log_reader late{folder};
  const auto kept = lines_from(late);
  EXPECT_GT(kept.size(), max_bytes / sizeof "line 350");
  EXPECT_TRUE(std::equal(kept.rbegin(), kept.rend(), written.rbegin()));
}

TEST_F(log_files, a_line_is_passed_on_only_when_it_is_whole) {
  log_file{folder}.append("one");
  log_reader follower{folder};
  std::ofstream{folder / "gateway.log", std::ios::app} << "tw";
  EXPECT_THAT(lines_from(follower), ElementsAre("one"));
  std::ofstream{folder / "gateway.log", std::ios::app} << "o\n";
  EXPECT_THAT(lines_from(follower), ElementsAre("two"));
}

TEST_F(log_files, carry_on_after_the_folder_is_deleted) {
  log_file log{folder};
  log_reader follower{folder};
  log.append("one");
  EXPECT_THAT(lines_from(follower), ElementsAre("one"));
  std::filesystem::remove_all(folder);
  log.append("two");
  EXPECT_THAT(lines_from(follower), ElementsAre("two"));
}

} // namespace
} // namespace holdfast
