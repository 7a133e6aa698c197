// Jobs across crashes: each due instant has one record, and the model is asked no more than those records
// say.
#include <gmock/gmock.h>

#include "test/simulation/jobs.hpp"

namespace holdfast {
namespace {

job_definition job_for(simulator& world, schedule_kind kind) {
  world.add<simulated_model>();
  return {.name = "Tea",
          .when = {.kind = kind, .instant = world.now() + 10min, .interval = 10min},
          .agent = {"main"},
          .text = "Tea?"};
}

auto has_status(job_run_status status) {
  return testing::Field(&job_run_row::status, status);
}

TEST(schedules, each_instant_of_a_recurring_job_has_one_record) {
  explore_crashes([](simulator& world) {
    auto& owner = world.add<job_owner>(job_for(world, schedule_kind::every), 30min);
    world.add<final_check>([&] {
      EXPECT_THAT(owner.records(), testing::SizeIs(3));
      EXPECT_GE(std::ranges::count(owner.records(), job_run_status::ok, &job_run_row::status),
                3 - world.crashes());
    });
  });
}

TEST(schedules, a_one_shot_job_is_resumed_and_announced_once) {
  explore_crashes([](simulator& world) {
    world.configure([](policy& config) { config.channels = {"chat"}; });
    auto job = job_for(world, schedule_kind::at);
    job.announce.emplace();
    auto& owner = world.add<job_owner>(job, 10min);
    world.add<final_check>([&] {
      EXPECT_THAT(owner.records(), testing::ElementsAre(has_status(job_run_status::ok)));
      EXPECT_EQ(count_entries(history_of(world, {"agent:main:main"}), provenance::announcement, "noted"), 1);
    });
  });
}

TEST(schedules, a_job_in_the_main_session_is_resumed_like_any_turn) {
  explore_crashes([](simulator& world) {
    auto job = job_for(world, schedule_kind::every);
    job.session = {"agent:main:main"};
    auto& owner = world.add<job_owner>(job, 20min);
    world.add<final_check>([&] {
      EXPECT_THAT(owner.records(), testing::Each(has_status(job_run_status::ok)));
      EXPECT_EQ(count_entries(history_of(world, {"agent:main:main"}), provenance::model, "noted"), 2);
    });
  });
}

TEST(schedules, a_wall_clock_that_steps_either_way_repeats_no_instant) {
  for (const duration step : {25min, -25min})
    explore_crashes([step](simulator& world) {
      auto& owner = world.add<job_owner>(job_for(world, schedule_kind::every), 40min);
      world.after(15min, [&world, step] { world.step_wall_clock(step); });
      world.after(20min, [&world, step] { world.step_wall_clock(-step); });
      world.add<final_check>([&] { EXPECT_THAT(owner.records(), testing::SizeIs(4)); });
    });
}

} // namespace
} // namespace holdfast
