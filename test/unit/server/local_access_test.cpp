#include "app/gateway/credentials.hpp"

#include "app/io/crypto.hpp"
#include "app/io/files.hpp"

namespace holdfast {
namespace {

TEST(local_access, the_key_lasts_only_as_long_as_the_token) {
  const state_paths paths{.state = std::filesystem::temp_directory_path() /
                                   ("holdfast-" + to_hex(random_bytes(8)))};
  std::filesystem::create_directories(paths.state);
  // As release 0.2.0 wrote it, under an unknown token.
  ASSERT_TRUE(write_file_atomically(paths.state / "token.local", R"({"url":"ws://a","key":"old"})"));
  const auto first_key = publish_local_access(paths, "ws://a", "first").value();
  EXPECT_NE(first_key, "old");
  EXPECT_EQ(publish_local_access(paths, "ws://a", "first"), first_key);
  EXPECT_EQ(publish_local_access(paths, "ws://b", "first"), first_key);

  const auto second_key = publish_local_access(paths, "ws://b", "second").value();
  EXPECT_NE(second_key, first_key);
  EXPECT_EQ(find_local_access(paths).value().token, second_key);
  EXPECT_NE(publish_local_access(paths, "ws://b", "first").value(), first_key);
  std::filesystem::remove_all(paths.state);
}

} // namespace
} // namespace holdfast
