// An actor that dies with a commit in the journal's queue must be replaced by one that sees that commit. The
// window is too narrow for random schedules to hit reliably, so this puts the mail in that order.
#include <gtest/gtest.h>
#include <prometheus/registry.h>

#include "actors/journal/actor.hpp"
#include "test/support/simulator.hpp"

namespace holdfast {
namespace {

TEST(simulated_journal, a_load_waits_for_the_commits_of_its_earlier_lives_and_for_no_others) {
  simulator world{1};
  world.run_until([] { return true; });
  store writer{":memory:"};
  serial_source serials{boot_id{1}};
  prometheus::Registry registry;
  telemetry metrics{registry};
  std::atomic<std::int64_t> queued_bytes;
  const services shared{world.gateway(), world.rules(), serials, metrics, queued_bytes};
  const auto journal = spawn_journal(world.gateway().system(), shared, writer, scheduling::deterministic);

  const author_id dying{1};
  const author_id stranger{2};
  std::map<author_id, std::size_t> rows_seen;
  post(journal, commit_changes{{put(boot_row{.id = {7}})}, [](const verdict&) {}, dying});
  for (const auto reader : {dying, stranger})
    post(journal, use_store{[&, reader](database& db) { rows_seen[reader] = db.select<boot_row>("").size(); },
                            [](const std::string& why) { ADD_FAILURE() << why; }, reader});
  world.finish();
  kill_actor(journal);
  world.finish();

  EXPECT_EQ(rows_seen.at(dying), 1U);
  EXPECT_EQ(rows_seen.at(stranger), 0U);
}

} // namespace
} // namespace holdfast
