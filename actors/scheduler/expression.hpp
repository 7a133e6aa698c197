// Cron expressions, on the calendar alone: zones are schedule.hpp's business.
#pragma once

#include <bitset>
#include <optional>
#include <string_view>

#include <cctz/civil_time.h>

#include "messages/result.hpp"

namespace holdfast {

class cron_expression {
 public:
  /// Five fields, or six with seconds first, or a nickname such as `@daily`.
  static result<cron_expression> parse(std::string_view text);

  /// The first match that is not before `from`. Nothing for a date that never comes, such as 30 February.
  std::optional<cctz::civil_second> first_match(cctz::civil_second from) const;

  bool matches_every_hour() const { return hours_.count() == 24; }

 private:
  using values = std::bitset<60>;

  void read_days(std::string_view text);
  void read_weekdays(std::string_view text);
  bool matches(cctz::civil_day day) const;

  values seconds_;
  values minutes_;
  values hours_;
  values days_;
  values months_;
  bool last_day_{};
  /// For each weekday from Sunday: bits 1 to 5 are its first to fifth in a month, and bit 0 its last.
  std::array<std::bitset<6>, 7> weekdays_;
  /// Both day fields are restricted, and one match is enough.
  bool either_day_{};
};

} // namespace holdfast
