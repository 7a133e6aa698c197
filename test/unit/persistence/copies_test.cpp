#include "persistence/copies.hpp"

#include <gtest/gtest.h>

#include "messages/journal.hpp"
#include "persistence/schema.hpp"
#include "persistence/store.hpp"
#include "test/support/simulated_disk.hpp"

namespace holdfast {
namespace {

constexpr auto original_file = "/simulated/store.db";
constexpr wall_time now{500'000h};

TEST(copies, a_copy_is_synced_and_marked_and_its_source_is_not) {
  std::mt19937_64 random{1};
  simulated_disk disk;
  {
    store writer{original_file};
    const append rows{put(boot_row{.id = {7}}), put(journal_row{.detail = std::string(2'000'000, 'x')})};
    writer.commit({&rows, 1});
    database reader{original_file};
    const auto syncs = disk.syncs();
    copy_database(reader, "/simulated/copy.db", now);
    EXPECT_GT(disk.syncs(), syncs + 3);
    EXPECT_FALSE(find_copy_mark(reader));
  }
  disk.lose_power(random);
  database copy{"/simulated/copy.db"};
  EXPECT_EQ(find_copy_mark(copy).value().copied_at, now);
  EXPECT_EQ(find_copy_mark(copy).value().replaced_boot, boot_id{7});
  EXPECT_EQ(copy.select_one<journal_row>("").value().detail.size(), 2'000'000U);
}

TEST(schema, a_migration_survives_power_loss_at_any_point) {
  std::mt19937_64 random{1};
  const auto latest = std::ssize(migrations());
  int calls = 0;
  for (bool finished = false; !finished;) {
    simulated_disk disk;
    {
      database db{original_file, database::access::write};
      db.query<std::string>("PRAGMA journal_mode = WAL");
      migrate(db, migrations().first(1));
      db.execute("INSERT INTO boots VALUES (7, 0, 0, 0, NULL)");
      disk.freeze_after(++calls);
      try {
        migrate(db);
        finished = true;
      } catch (const std::exception&) {
        EXPECT_TRUE(disk.is_frozen());
      }
      disk.freeze();
    }
    disk.lose_power(random);
    disk.thaw();
    database db{original_file, database::access::write};
    const int version = check_schema(db);
    ASSERT_TRUE(version == latest || (version == 1 && !finished)) << calls;
    migrate(db);
    ASSERT_EQ(highest_boot(db), boot_id{7}) << calls;
    ASSERT_EQ(db.query<std::string>("PRAGMA integrity_check").front(), "ok") << calls;
  }
  EXPECT_GT(calls, 3);
}

} // namespace
} // namespace holdfast
