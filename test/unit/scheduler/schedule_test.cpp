#include "actors/scheduler/schedule.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

schedule cron(std::string expression, std::string zone = "UTC") {
  return {.kind = schedule_kind::cron, .expression = std::move(expression), .zone = std::move(zone)};
}

wall_time utc(const std::string& text) {
  wall_time time;
  EXPECT_TRUE(cctz::parse("%Y-%m-%d %H:%M", text, cctz::utc_time_zone(), &time)) << text;
  return time;
}

/// The next due instants after a UTC time, as the schedule's zone shows them.
std::vector<std::string> upcoming(const schedule& when, const std::string& after, int count) {
  std::vector<std::string> times;
  for (auto time = utc(after); count-- > 0;) {
    time = next_due(when, time).value();
    times.push_back(cctz::format("%m-%d %H:%M%Ez", time, find_zone(when.zone).value()));
  }
  return times;
}

TEST(cron_expression, reads_every_form) {
  // 2027-01-01 is a Friday.
  const std::pair<std::string, std::string> rows[] = {
      {"*/20 * * * *", "2027-01-01 00:20"},    {" 5/10  8-10,15 * * ? ", "2027-01-01 08:05"},
      {"0 9 * * MON-thu", "2027-01-04 09:00"}, {"0 9 * * 7", "2027-01-03 09:00"},
      {"0 9 * * sat-sun", "2027-01-02 09:00"}, {"0 0 L feb *", "2027-02-28 00:00"},
      {"0 0 29 2 *", "2028-02-29 00:00"},      {"0 0 * * 5L", "2027-01-29 00:00"},
      {"0 0 * * 2#3", "2027-01-19 00:00"},     {"0 0 15 * 1", "2027-01-04 00:00"},
      {"0 0 15 * +1", "2027-02-15 00:00"},     {"@monthly", "2027-02-01 00:00"},
      {"0 0 * 2 1#5", "2044-02-29 00:00"},     {"0 30 1 * * *", "2027-01-01 01:30"},
  };
  for (const auto& [expression, expected] : rows)
    EXPECT_EQ(next_due(cron(expression), utc("2027-01-01 00:00")), utc(expected)) << expression;
}

TEST(schedule, a_refusal_names_the_cause) {
  const std::pair<schedule, std::string> rows[] = {
      {cron("* * * *"), "five fields"},
      {cron("60 * * * *"), R"(the minute "60" is not from 0 to 59)"},
      {cron("*/0 * * * *"), "the step"},
      {cron("1,,2 * * * *"), R"(the minute "")"},
      {cron("* 5-2 * * *"), "runs backwards"},
      {cron("* * * * 99999999999"), "the weekday"},
      {cron("0 0 30 2 *"), "never comes"},
      {cron("* * * * *", "Mars/Base"), "not a time zone"},
      {cron("* * * * *", "/usr/share/zoneinfo/UTC"), "not a time zone"},
      {{.kind = schedule_kind::every, .interval = 999ms}, "from 1 second"},
      {{.kind = schedule_kind::every, .instant = wall_time::max(), .interval = 1h}, "9999"},
  };
  for (const auto& [when, expected] : rows) {
    const auto checked = check_schedule(when);
    ASSERT_FALSE(checked) << expected;
    EXPECT_THAT(checked.error().message, HasSubstr(expected));
  }
}

TEST(daylight_saving, nine_o_clock_stays_nine_o_clock) {
  const auto berlin = cron("0 9 * * *", "Europe/Berlin");
  const auto island = cron("0 9 * * *", "Australia/Lord_Howe");
  EXPECT_THAT(upcoming(berlin, "2027-03-27 00:00", 2), ElementsAre("03-27 09:00+01:00", "03-28 09:00+02:00"));
  EXPECT_THAT(upcoming(berlin, "2027-10-30 00:00", 2), ElementsAre("10-30 09:00+02:00", "10-31 09:00+01:00"));
  EXPECT_THAT(upcoming(island, "2027-04-02 12:00", 2), ElementsAre("04-03 09:00+11:00", "04-04 09:00+10:30"));
  EXPECT_THAT(upcoming(island, "2027-10-01 12:00", 2), ElementsAre("10-02 09:00+10:30", "10-03 09:00+11:00"));
}

TEST(daylight_saving, a_skipped_time_is_due_once_at_the_change) {
  EXPECT_THAT(upcoming(cron("15,30 2 * * *", "Europe/Berlin"), "2027-03-27 12:00", 2),
              ElementsAre("03-28 03:00+02:00", "03-29 02:15+02:00"));
  EXPECT_EQ(next_due(cron("30 2 * * *", "Europe/Berlin"), utc("2027-03-28 01:00") - 1ms),
            utc("2027-03-28 01:00"));
  EXPECT_THAT(upcoming(cron("15,30 2 * * *", "Australia/Lord_Howe"), "2027-10-02 00:00", 2),
              ElementsAre("10-03 02:30+11:00", "10-04 02:15+11:00"));
}

TEST(daylight_saving, a_repeated_time_is_due_once) {
  const auto berlin = cron("30 2 * * *", "Europe/Berlin");
  EXPECT_THAT(upcoming(berlin, "2027-10-30 12:00", 2), ElementsAre("10-31 02:30+02:00", "11-01 02:30+01:00"));
  EXPECT_THAT(upcoming(berlin, "2027-10-31 01:10", 1), ElementsAre("11-01 02:30+01:00"));
  EXPECT_THAT(upcoming(cron("45 1 * * *", "Australia/Lord_Howe"), "2027-04-03 00:00", 2),
              ElementsAre("04-04 01:45+11:00", "04-05 01:45+10:30"));
}

TEST(daylight_saving, a_job_for_every_hour_keeps_its_pace) {
  const auto hourly = cron("30 * * * *", "Europe/Berlin");
  EXPECT_THAT(upcoming(hourly, "2027-10-31 00:00", 3),
              ElementsAre("10-31 02:30+02:00", "10-31 02:30+01:00", "10-31 03:30+01:00"));
  EXPECT_THAT(upcoming(hourly, "2027-03-28 00:00", 2), ElementsAre("03-28 01:30+01:00", "03-28 03:30+02:00"));
}

TEST(schedule, the_latest_due_instant_is_the_one_that_stepping_reaches) {
  std::mt19937 random{3};
  const schedule schedules[] = {
      cron("*/7 * * * *", "Australia/Lord_Howe"),
      cron("15,45 1-2 * * *", "Europe/Berlin"),
      {.kind = schedule_kind::every, .instant = utc("2027-01-01 00:01"), .interval = 1234567ms}};
  for (const auto& when : schedules)
    for (const auto* start : {"2027-03-27 12:00", "2027-04-03 00:00", "2027-10-02 00:00", "2027-10-30 12:00"})
      for (int round = 0; round < 5; ++round) {
        const auto first = next_due(when, utc(start)).value();
        const auto now = first + duration{random() % 150'000'000};
        auto stepped = first;
        while (next_due(when, stepped) <= now) stepped = next_due(when, stepped).value();
        EXPECT_EQ(latest_due(when, first, now), stepped);
      }
}

} // namespace
} // namespace holdfast
