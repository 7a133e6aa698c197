#include "actors/scheduler/rules.hpp"

#include "messages/session.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using enum job_run_status;

constexpr wall_time noon = std::chrono::sys_days{std::chrono::year{2027} / 10 / 30} + 12h;
const job_id tea{"tea"};

/// The rules, and what they have written.
class scheduler_rules : public testing::Test {
 protected:
  scheduler_rules() { config.agents[config.default_agent]; }

  template <class Event>
  auto tell(const Event& event) {
    scheduler_step s{state, {.now = now, .config = config, .serials = serials, .phase = phase}};
    if constexpr (std::is_void_v<decltype(decide(s, event))>) {
      decide(s, event);
      commit(s);
    } else {
      auto answer = decide(s, event);
      commit(s);
      return answer;
    }
  }

  void commit(scheduler_step& s) {
    look_ups = s.effects;
    for (auto& next : s.changes) {
      const bool is_put = next.action == change::kind::put;
      if (next.table == &table_of<job_run_row>() && is_put)
        records.push_back(from_cells<job_run_row>(next.cells));
      if (next.table == &table_of<job_run_row>() && !is_put) ++erasures;
      if (next.table == &table_of<job_row>() && is_put) stored = from_cells<job_row>(next.cells);
      if (next.table != &table_of<handoff_row>()) continue;
      const auto row = from_cells<handoff_row>(next.cells);
      const auto message = from_json<session_protocol::handoff>(row.payload).value();
      if (const auto* turn = std::get_if<submit>(&message))
        sent.emplace_back(session_key{row.name}, *turn);
      else
        deleted.push_back({row.name});
    }
  }

  static job_definition job(schedule when) {
    return {
        .name = "Tea", .delete_after_run = true, .when = std::move(when), .agent = {"main"}, .text = "Tea?"};
  }
  static job_definition hourly() {
    return job({.kind = schedule_kind::every, .instant = noon, .interval = 1h});
  }
  void add(job_definition definition) { ASSERT_TRUE(tell(add_job{tea, std::move(definition)})); }

  void tick_at(wall_time time) {
    now = time;
    tell(ticked{});
  }

  void restart_at(wall_time time) {
    now = time;
    state = {.jobs = {{tea, {stored}}}};
    tell(restored{});
  }

  void end_run(turn_outcome outcome = turn_outcome::answered) {
    tell(turn_ended{sent.back().second.run, sent.back().first, outcome, "Yes."});
  }

  std::vector<std::pair<duration, job_run_status>> story() const {
    std::vector<std::pair<duration, job_run_status>> lines;
    lines.reserve(records.size());
    for (const auto& run : records) lines.emplace_back(run.due - noon, run.status);
    return lines;
  }

  policy config;
  serial_source serials{{1}};
  wall_time now = noon;
  gateway_phase phase{};
  scheduler_state state;
  job_row stored;
  std::vector<job_run_row> records;
  int erasures{};
  std::vector<find_route> look_ups;
  std::vector<std::pair<session_key, submit>> sent;
  std::vector<session_key> deleted;
};

using testing::Pair;

TEST_F(scheduler_rules, after_downtime_only_the_latest_instant_runs) {
  add(hourly());
  restart_at(noon + 3h + 20min);
  end_run();
  EXPECT_THAT(story(), ElementsAre(Pair(1h, skipped), Pair(2h, skipped), Pair(3h, ok)));
  EXPECT_EQ(stored.next_due, noon + 4h);
}

TEST_F(scheduler_rules, a_long_gap_costs_a_bounded_number_of_records) {
  add(job({.kind = schedule_kind::cron, .expression = "* * * * * *", .zone = "UTC"}));
  for (int year = 1; year <= 5; ++year) {
    restart_at(noon + year * 365 * 24h);
    EXPECT_THAT(records.back().detail, HasSubstr("as was every later time"));
    end_run();
  }
  EXPECT_THAT(sent, SizeIs(5));
  EXPECT_THAT(records, SizeIs(5 * (missed_records_per_gap + 2)));
  EXPECT_EQ(std::ssize(records) - erasures, records_kept_per_job);
}

TEST_F(scheduler_rules, runs_never_overlap) {
  add(hourly());
  tick_at(noon + 1h);
  tick_at(noon + 2h);
  EXPECT_EQ(tell(run_job{tea}).value(), run_job::response{run_refusal::already_running});
  end_run();
  EXPECT_THAT(story(), ElementsAre(Pair(2h, skipped), Pair(1h, ok)));
}

TEST_F(scheduler_rules, a_run_that_a_crash_cut_off_does_not_cost_the_next_one) {
  add(hourly());
  tick_at(noon + 1h);
  restart_at(noon + 2h);
  end_run(turn_outcome::failed_closed);
  end_run();
  EXPECT_THAT(story(), ElementsAre(Pair(1h, interrupted), Pair(2h, ok)));
}

TEST_F(scheduler_rules, a_restart_inside_the_repeated_hour_fires_nothing_again) {
  add(job({.kind = schedule_kind::cron, .expression = "30 2 * * *", .zone = "Europe/Berlin"}));
  tick_at(noon + 12h + 30min);
  end_run();
  restart_at(noon + 13h + 10min);
  tick_at(noon + 13h + 30min);
  EXPECT_THAT(sent, SizeIs(1));
  EXPECT_EQ(stored.next_due, noon + 37h + 30min);
}

TEST_F(scheduler_rules, a_clock_that_steps_back_repeats_nothing_even_after_an_edit) {
  add(hourly());
  tick_at(noon + 1h);
  end_run();
  tick_at(noon - 24h);
  EXPECT_EQ(state.wake_at, steady_time{} + clock_check_interval);
  for (const bool enabled : {false, true}) {
    auto definition = hourly();
    definition.enabled = enabled;
    ASSERT_TRUE(tell(update_job{tea, stored.revision, definition}));
  }
  tick_at(noon + 1h);
  EXPECT_THAT(sent, SizeIs(1));
  EXPECT_EQ(stored.next_due, noon + 2h);
}

TEST_F(scheduler_rules, nothing_fires_in_a_drain_or_while_switched_off) {
  add(hourly());
  phase = gateway_phase::draining;
  tick_at(noon + 1h);
  EXPECT_EQ(tell(run_job{tea}).error().code, error_code::restarting);
  phase = gateway_phase::serving;
  config.schedules_enabled = false;
  tick_at(noon + 1h);
  EXPECT_THAT(sent, IsEmpty());
  config.schedules_enabled = true;
  tick_at(noon + 1h);
  EXPECT_THAT(sent, SizeIs(1));
}

TEST_F(scheduler_rules, a_one_shot_job_goes_once_it_has_succeeded_and_its_id_stays_taken) {
  const auto once = job({.kind = schedule_kind::at, .instant = noon + 1h});
  add(once);
  tick_at(noon + 1h);
  EXPECT_EQ(sent.at(0).second.kind, turn_kind::one_shot);
  end_run();
  EXPECT_TRUE(stored.removed_at);
  EXPECT_FALSE(tell(add_job{tea, once})->fresh);
  EXPECT_THAT(sent, SizeIs(1));
  tick_at(now + removed_job_retention);
  EXPECT_THAT(state.jobs, IsEmpty());
  EXPECT_THAT(deleted, ElementsAre(sent.at(0).first));
  EXPECT_EQ(activity_of(state, phase), activity{});
}

TEST_F(scheduler_rules, a_one_shot_job_that_failed_stays_to_be_seen) {
  add(job({.kind = schedule_kind::at, .instant = noon}));
  end_run(turn_outcome::failed);
  EXPECT_FALSE(stored.removed_at);
  EXPECT_FALSE(stored.definition.enabled);
}

TEST_F(scheduler_rules, a_keyed_request_to_run_runs_once) {
  add(hourly());
  const auto first = tell(run_job{.id = tea, .request = "k"}).value();
  end_run();
  restart_at(noon + 1min);
  EXPECT_EQ(tell(run_job{.id = tea, .request = "k"}).value(), first);
  EXPECT_THAT(sent, SizeIs(1));
}

TEST_F(scheduler_rules, an_announcement_goes_to_the_latest_chat_even_across_a_restart) {
  config.channels = {"telegram"};
  auto definition = hourly();
  definition.announce.emplace();
  add(definition);
  tick_at(noon + 1h);
  restart_at(now);
  const route_found found{tea, look_ups.at(0).run, chat_route{"telegram", "7"}};
  tell(found);
  tell(found);
  ASSERT_THAT(sent, SizeIs(1));
  EXPECT_EQ(sent[0].second.claim.route, found.route);
}

TEST_F(scheduler_rules, an_announcement_with_no_chat_is_left_in_the_main_session) {
  auto definition = hourly();
  definition.announce.emplace();
  add(definition);
  tick_at(noon + 1h);
  end_run();
  EXPECT_EQ(sent.back().first.value, "agent:main:main");
  EXPECT_EQ(sent.back().second.kind, turn_kind::note);
}

TEST_F(scheduler_rules, a_job_whose_agent_has_gone_is_skipped_with_the_reason) {
  add(hourly());
  config.agents.clear();
  tick_at(noon + 1h);
  EXPECT_THAT(records.at(0).detail, HasSubstr("no agent"));
  EXPECT_THAT(sent, IsEmpty());
}

TEST_F(scheduler_rules, a_refused_job_leaves_no_trace) {
  EXPECT_THAT(tell(add_job{tea, job({.kind = schedule_kind::at, .instant = noon - 2min})}).error().message,
              HasSubstr("passed"));
  EXPECT_THAT(tell(add_job{{"a:b"}, hourly()}).error().message, HasSubstr("id"));
  EXPECT_THAT(state.jobs, IsEmpty());
}

} // namespace
} // namespace holdfast
