#include "actors/scheduler/expression.hpp"

#include <charconv>

#include "messages/text.hpp"

namespace holdfast {

namespace {

struct field {
  std::string_view name;
  int least;
  int most;
  /// Three letters for each value from `least` on.
  std::string_view names;
};

constexpr field second_field{"second", 0, 59};
constexpr field minute_field{"minute", 0, 59};
constexpr field hour_field{"hour", 0, 23};
constexpr field day_field{"day", 1, 31};
constexpr field month_field{"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"};
constexpr field weekday_field{"weekday", 0, 7, "sunmontuewedthufrisat"};
constexpr field week_field{"number after #", 1, 5};

constexpr std::pair<std::string_view, std::string_view> nicknames[] = {
    {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}};

/// The rarest date, a given weekday on 29 February, can be 40 years away.
constexpr int years_searched = 41;

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (auto end = text.find_first_of(separators); end != std::string_view::npos;
       end = text.find_first_of(separators)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

bool is_wildcard(std::string_view text) {
  return text == "*" || text == "?";
}

int value_of(std::string_view text, const field& kind) {
  for (std::size_t at = 0; at < kind.names.size(); at += 3)
    if (kind.names.substr(at, 3) == text) return kind.least + static_cast<int>(at / 3);
  int value = -1;
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end() || value < kind.least ||
      value > kind.most)
    throw std::invalid_argument(
        fmt::format("the {} \"{}\" is not from {} to {}", kind.name, text, kind.least, kind.most));
  return value;
}

/// `*`, `5` or `1-5`, each with an optional `/step`. `5/10` runs from 5 to the field's end.
std::bitset<60> read_range(std::string_view text, const field& kind) {
  const auto slash = text.find('/');
  const auto range = text.substr(0, slash);
  const bool stepped = slash != std::string_view::npos;
  const int step = stepped ? value_of(text.substr(slash + 1), {"step", 1, kind.most - kind.least + 1}) : 1;
  int first = kind.least;
  int last = kind.most;
  if (!is_wildcard(range)) {
    const auto dash = range.find('-');
    first = value_of(range.substr(0, dash), kind);
    if (dash != std::string_view::npos)
      last = value_of(range.substr(dash + 1), kind);
    else if (!stepped)
      last = first;
  }
  if (kind.name == weekday_field.name && last == 0 && first > 0) last = 7;
  if (first > last)
    throw std::invalid_argument(fmt::format("the {} range \"{}\" runs backwards", kind.name, range));
  std::bitset<60> values;
  for (int value = first; value <= last; value += step) values.set(value);
  return values;
}

std::bitset<60> read_list(std::string_view text, const field& kind) {
  std::bitset<60> values;
  for (const auto item : split(text, ",")) values |= read_range(item, kind);
  return values;
}

} // namespace

void cron_expression::read_days(std::string_view text) {
  for (const auto item : split(text, ",")) {
    if (item == "l")
      last_day_ = true;
    else
      days_ |= read_range(item, day_field);
  }
}

void cron_expression::read_weekdays(std::string_view text) {
  for (auto item : split(text, ",")) {
    std::bitset<6> weeks;
    if (const auto hash = item.find('#'); hash != std::string_view::npos) {
      weeks.set(item.substr(hash + 1) == "l" ? 0 : value_of(item.substr(hash + 1), week_field));
      item = item.substr(0, hash);
    } else if (item.size() > 1 && item.ends_with('l')) {
      weeks.set(0);
      item.remove_suffix(1);
    } else {
      weeks.set();
    }
    const auto days = read_range(item, weekday_field);
    for (std::size_t day = 0; day <= 7; ++day)
      if (days[day]) weekdays_[day % 7] |= weeks;
  }
}

result<cron_expression> cron_expression::parse(std::string_view text) try {
  const auto lower = lowercase(trim(text));
  if (lower.size() > 1000) throw std::invalid_argument("it is longer than 1000 characters");
  for (const auto& [nickname, meaning] : nicknames)
    if (lower == nickname) return parse(meaning);
  auto fields = split(lower, " \t");
  std::erase(fields, "");
  if (fields.size() == 5) fields.insert(fields.begin(), "0");
  if (fields.size() != 6)
    throw std::invalid_argument(
        "it needs five fields (minute, hour, day, month, weekday), or six with seconds first");
  cron_expression parsed;
  parsed.seconds_ = read_list(fields[0], second_field);
  parsed.minutes_ = read_list(fields[1], minute_field);
  parsed.hours_ = read_list(fields[2], hour_field);
  parsed.read_days(fields[3]);
  parsed.months_ = read_list(fields[4], month_field);
  const bool both_days = fields[5].starts_with('+');
  parsed.read_weekdays(fields[5].substr(both_days ? 1 : 0));
  parsed.either_day_ = !both_days && !is_wildcard(fields[3]) && !is_wildcard(fields[5]);
  return parsed;
} catch (const std::invalid_argument& fault) {
  return failure(error_code::invalid,
                 fmt::format("\"{}\" is not a cron expression: {}", first_bytes(text, 80), fault.what()));
}

bool cron_expression::matches(cctz::civil_day day) const {
  const bool by_date = days_[day.day()] || (last_day_ && (day + 1).day() == 1);
  // cctz counts weekdays from Monday.
  const auto& weeks = weekdays_[(static_cast<std::size_t>(cctz::get_weekday(day)) + 1) % 7];
  const bool by_weekday = weeks[(day.day() + 6) / 7] || (weeks[0] && (day + 7).month() != day.month());
  return either_day_ ? by_date || by_weekday : by_date && by_weekday;
}

std::optional<cctz::civil_second> cron_expression::first_match(cctz::civil_second from) const {
  for (auto time = from; time.year() <= from.year() + years_searched;) {
    if (!months_[time.month()])
      time = cctz::civil_month{time} + 1;
    else if (!matches(cctz::civil_day{time}))
      time = cctz::civil_day{time} + 1;
    else if (!hours_[time.hour()])
      time = cctz::civil_hour{time} + 1;
    else if (!minutes_[time.minute()])
      time = cctz::civil_minute{time} + 1;
    else if (!seconds_[time.second()])
      ++time;
    else
      return time;
  }
  return std::nullopt;
}

} // namespace holdfast
