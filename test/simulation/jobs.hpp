#pragma once

#include <gtest/gtest.h>

#include "persistence/queries/jobs.hpp"
#include "test/simulation/client.hpp"

namespace holdfast {

/// Adds one job, and is finished once every instant up to `last_due` has a record.
class job_owner : public world_part {
 public:
  job_owner(simulator& world, job_definition job, duration last_due)
      : world_(world), job_(std::move(job)), last_due_(world.now() + last_due) {}

  void booted() override {
    if (added_) return;
    world_.gateway().request<scheduler_protocol>(
        scheduler_name, add_job{id_, job_},
        world_.boundary<result<added_job>>([this](const result<added_job>& answer) {
          added_ = answer.has_value();
          if (!added_) world_.in_process(10ms, [this] { booted(); });
        }));
  }

  bool is_finished() override {
    if (!added_) return false;
    const auto job = find_job(world_.stored(), id_).value();
    return job.settled_until >= last_due_ && !job.open_run;
  }

  std::vector<job_run_row> records() {
    return list_job_runs(world_.stored(), {.job = id_, .oldest_first = true, .limit = 500}).rows;
  }

  void check() override {
    std::set<wall_time> seen;
    for (const auto& run : records()) {
      EXPECT_TRUE(seen.insert(run.due).second) << "an instant has two records";
      EXPECT_NE(run.status, job_run_status::failed) << run.detail;
      EXPECT_EQ(run.session.has_value(), run.status != job_run_status::skipped);
      if (!run.session || job_.session) continue;
      const auto history = history_of(world_, *run.session);
      EXPECT_EQ(count_entries(history, provenance::input, job_.text), 1);
      EXPECT_EQ(count_entries(history, provenance::model, "noted"), run.status == job_run_status::ok ? 1 : 0);
      EXPECT_EQ(count_entries(history, provenance::notice, ""),
                run.status == job_run_status::interrupted ? 1 : 0);
    }
    EXPECT_TRUE(seen.contains(last_due_));
  }

 private:
  simulator& world_;
  job_id id_{"tea"};
  job_definition job_;
  wall_time last_due_;
  bool added_{};
};

} // namespace holdfast
