#include "app/workspace/attachments.hpp"

#include "app/io/crypto.hpp"
#include "persistence/queries/attachments.hpp"

namespace holdfast {
namespace {

class attachment_gc_test : public testing::Test {
 protected:
  ~attachment_gc_test() override { std::filesystem::remove_all(state_directory); }

  attachment_block store_file(std::string_view bytes, const std::shared_ptr<attachment_lease>& lease) const {
    return attachment_store{state_directory, lease}.store(bytes, "file", "text/plain").value();
  }

  bool collect_garbage(attachment_reference reference, duration elapsed = {}) const {
    return store.collect_garbage(wall_now() + elapsed,
                                 [&](const std::string& /*digest*/) { return reference; });
  }

  std::filesystem::path state_directory =
      std::filesystem::temp_directory_path() / ("holdfast-" + to_hex(random_bytes(8)));
  attachment_store store{state_directory};
  attachment_markers markers{state_directory};
};

TEST_F(attachment_gc_test, a_file_stays_until_its_last_lease_is_released) {
  auto lease = std::make_shared<attachment_lease>();
  const auto file = store_file("shared", lease);
  store_file("shared", std::make_shared<attachment_lease>());
  collect_garbage(attachment_reference::none, 48h);
  EXPECT_EQ(store.load(file), "shared");

  std::ofstream{markers.make_draft_path(file.digest)} << "left by a crash";
  lease.reset();
  collect_garbage(attachment_reference::none);
  EXPECT_FALSE(store.load(file));
  EXPECT_TRUE(markers.is_empty());
}

TEST_F(attachment_gc_test, a_file_is_pending_until_an_entry_refers_to_it) {
  const auto file = store_file("accepted", std::make_shared<attachment_lease>());
  collect_garbage(attachment_reference::queued_input);
  EXPECT_FALSE(markers.is_empty());
  collect_garbage(attachment_reference::transcript_entry);
  EXPECT_TRUE(markers.is_empty());
  EXPECT_EQ(store.load(file), "accepted");
}

TEST_F(attachment_gc_test, a_file_without_a_lease_stays_for_its_lifetime) {
  const auto file = store_file("tool result", nullptr);
  store_file("tool result", std::make_shared<attachment_lease>());
  collect_garbage(attachment_reference::none, unleased_attachment_lifetime - 5min);
  EXPECT_EQ(store.load(file), "tool result");
  collect_garbage(attachment_reference::none, unleased_attachment_lifetime);
  EXPECT_FALSE(store.load(file));
}

TEST_F(attachment_gc_test, a_concurrent_collection_never_deletes_a_leased_file) {
  const std::jthread collector{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) collect_garbage(attachment_reference::none);
  }};
  for (int round = 0; round < 100; ++round) {
    const auto lease = std::make_shared<attachment_lease>();
    ASSERT_EQ(store.load(store_file("contended", lease)), "contended") << round;
  }
}

} // namespace
} // namespace holdfast
