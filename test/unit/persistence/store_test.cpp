#include "persistence/store.hpp"

#include <gmock/gmock.h>

#include "messages/journal.hpp"
#include "messages/outbox.hpp"
#include "persistence/pruning.hpp"
#include "persistence/queries/sessions.hpp"
#include "persistence/schema.hpp"
#include "test/support/simulated_disk.hpp"

namespace holdfast {
namespace {

constexpr auto file = "/simulated/store.db";

turn_row turn(std::int64_t id, std::string run, std::int64_t owner = 1) {
  return {.id = {id}, .run = {std::move(run)}, .session = {"agent:main:main"}, .owner = {owner}};
}

std::vector<verdict> commit(store& writer, const std::vector<append>& appends) {
  return writer.commit(appends);
}

TEST(store, syncs_every_commit_in_wal_mode) {
  const simulated_disk disk;
  store writer{file};
  EXPECT_EQ(writer.reader().query<int>("PRAGMA synchronous").front(), 2);
  EXPECT_EQ(writer.reader().query<std::string>("PRAGMA journal_mode").front(), "wal");
  const auto before = disk.syncs();
  commit(writer, {{put(turn(1, "a"))}, {put(turn(2, "b"))}});
  EXPECT_EQ(disk.syncs(), before + 1);
}

TEST(store, a_refused_append_leaves_nothing_and_spares_its_neighbours) {
  store writer{":memory:"};
  const auto verdicts =
      commit(writer, {{put(turn(1, "a"))}, {put(input_row{{2}}), put(turn(2, "a"))}, {put(turn(3, "c"))}});
  EXPECT_FALSE(verdicts[0]);
  EXPECT_EQ(verdicts[1].value().earlier.value().id, turn_id{1});
  EXPECT_FALSE(verdicts[2]);
  EXPECT_EQ(writer.reader().select<turn_row>("").size(), 2U);
  EXPECT_TRUE(writer.reader().select<input_row>("").empty());
}

TEST(store, refuses_a_write_from_a_stale_owner) {
  store writer{":memory:"};
  const auto verdicts =
      commit(writer, {{put(turn(1, "a", 5))}, {put(turn(1, "a", 4))}, {put(turn(1, "a", 6))}});
  EXPECT_THAT(verdicts[1].value().reason, testing::HasSubstr("newer owner"));
  EXPECT_FALSE(verdicts[2]);
}

TEST(store, keeps_text_whole_whatever_it_holds) {
  store writer{":memory:"};
  const std::string text = std::string{"nul\0 ' \" ; -- \xF0\x9F\x99\x82", 19};
  commit(writer, {{put(session_row{.key = {text}, .label = text}),
                   put(entry{.position = 1, .blocks = {text_block{text}}})}});
  EXPECT_EQ(find_session(writer.reader(), {text}).value().label, text);
  EXPECT_EQ(text_of(writer.reader().select_one<entry>("")->blocks), text);
}

TEST(store, a_commit_survives_power_loss_at_any_point_and_is_never_half_there) {
  std::mt19937_64 random{1};
  for (int calls = 1; calls < 250; ++calls) {
    simulated_disk disk;
    std::int64_t acknowledged = 0;
    disk.freeze_after(calls);
    try {
      store writer{file};
      for (std::int64_t id = 1;; acknowledged = id++) {
        commit(writer, {{put(turn(id, std::to_string(id))), put(input_row{{id}})}});
        if (id % 4 == 0) writer.reopen();
      }
    } catch (const storage_error&) {
      disk.lose_power(random);
    }
    disk.thaw();
    store again{file};
    const auto turns = std::ssize(again.reader().select<turn_row>(""));
    ASSERT_GE(turns, acknowledged) << calls;
    ASSERT_EQ(std::ssize(again.reader().select<input_row>("")), turns) << calls;
    ASSERT_EQ(again.reader().query<std::string>("PRAGMA integrity_check").front(), "ok") << calls;
  }
}

TEST(schema, migrations_run_once_in_order_and_a_newer_or_foreign_database_is_refused) {
  database db{":memory:", database::access::write};
  const std::string_view scripts[] = {"CREATE TABLE t (n); INSERT INTO t VALUES (1)",
                                      "UPDATE t SET n = n + 1"};
  migrate(db, std::span{scripts}.first(1));
  migrate(db, scripts);
  migrate(db, scripts);
  EXPECT_EQ(db.query<int>("SELECT n FROM t").front(), 2);
  EXPECT_THROW(check_schema(db, std::span{scripts}.first(1)), storage_error);

  database foreign{":memory:", database::access::write};
  foreign.execute("CREATE TABLE notes (text)");
  EXPECT_THROW(migrate(foreign), storage_error);
}

TEST(pruning, bounds_tombstones_by_age_and_number_and_spares_open_work) {
  store writer{":memory:"};
  constexpr wall_time now{1'000'000h};
  append rows{put(turn(1, "open"))};
  for (std::int64_t id = 2; id <= 6; ++id) {
    auto ended = turn(id, std::to_string(id));
    ended.outcome = turn_outcome::answered;
    ended.updated_at = id == 5 ? now - 8 * 24h : now;
    rows.push_back(put(ended));
  }
  rows.push_back(put(journal_row{.subject = {1}, .at = now - 31 * 24h}));
  rows.push_back(put(journal_row{.subject = {2}, .at = now}));
  rows.push_back(put(boot_row{.id = {1}}));
  commit(writer, {rows});
  while (prune(writer.reader(), now, {.tombstone_count = 3})) {
  }
  EXPECT_THAT(writer.reader().query<int>("SELECT id FROM turns ORDER BY id"), testing::ElementsAre(1, 4, 6));
  EXPECT_THAT(writer.reader().query<int>("SELECT subject FROM journal"), testing::ElementsAre(2));
  EXPECT_THAT(writer.reader().query<int>("SELECT id FROM boots"), testing::ElementsAre(1));
}

TEST(pruning, removes_an_old_delivery_that_follows_many_queued_ones) {
  store writer{":memory:"};
  append rows;
  for (std::int64_t id = 1; id <= 300; ++id)
    rows.push_back(put(delivery_row{.id = {id}, .stage = delivery_stage::queued}));
  rows.push_back(put(delivery_row{.id = {301}, .stage = delivery_stage::failed}));
  commit(writer, {rows});
  EXPECT_TRUE(prune(writer.reader(), wall_time{1'000'000h}, {}));
  EXPECT_THAT(writer.reader().query<int>("SELECT max(id) FROM deliveries"), testing::ElementsAre(300));
}

} // namespace
} // namespace holdfast
