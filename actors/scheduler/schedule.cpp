#include "actors/scheduler/schedule.hpp"

#include "actors/scheduler/expression.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

using second = std::chrono::sys_seconds;

constexpr duration longest_interval = 100 * 365 * 24h;
constexpr wall_time end_of_time{std::chrono::sys_days{std::chrono::year{9999} / 1 / 1}};

/// Takes each stretch between two changes of the clocks by itself.
std::optional<second> next_by_elapsed_time(const cron_expression& expression, const cctz::time_zone& zone,
                                           second from) {
  while (true) {
    const auto local = cctz::convert(from, zone);
    const auto match = expression.first_match(local);
    if (!match) return std::nullopt;
    cctz::time_zone::civil_transition change;
    if (!zone.next_transition(from, &change) || *match < change.from)
      return from + std::chrono::seconds{*match - local};
    from += std::chrono::seconds{change.from - local};
  }
}

std::optional<second> next_by_local_time(const cron_expression& expression, const cctz::time_zone& zone,
                                         second from) {
  // Starting from the second before keeps what a change at `from` itself skips.
  for (auto local = cctz::convert(from - 1s, zone) + 1;;) {
    const auto match = expression.first_match(local);
    if (!match) return std::nullopt;
    // It gives the moment of the change for a skipped time, and the earlier instant for a repeated one.
    if (const auto instant = cctz::convert(*match, zone); instant >= from) return instant;
    local = *match + 1;
  }
}

std::optional<wall_time> next_match(const schedule& when, wall_time after) {
  const auto expression = cron_expression::parse(when.expression);
  const auto zone = find_zone(when.zone);
  if (!expression || !zone) return std::nullopt;
  const second from = std::chrono::floor<std::chrono::seconds>(after) + 1s;
  return expression->matches_every_hour() ? next_by_elapsed_time(*expression, *zone, from)
                                          : next_by_local_time(*expression, *zone, from);
}

} // namespace

result<cctz::time_zone> find_zone(const std::string& name) {
  if (name.empty()) return cctz::local_time_zone();
  // cctz would also open a path.
  const bool is_name =
      name.size() <= 64 && name.front() != '/' && std::ranges::all_of(name, [](unsigned char letter) {
        return std::isalnum(letter) || letter == '/' || letter == '_' || letter == '+' || letter == '-';
      });
  if (cctz::time_zone zone; is_name && cctz::load_time_zone(name, &zone)) return zone;
  if (cctz::time_zone zone; !cctz::load_time_zone("Etc/UTC", &zone))
    return failure(error_code::invalid, "this machine knows no time zones; install the package tzdata");
  return failure(error_code::invalid,
                 fmt::format("\"{}\" is not a time zone such as Europe/Berlin", first_bytes(name, 80)));
}

result<done> check_schedule(const schedule& when) {
  if (when.instant < wall_time{} || when.instant > end_of_time)
    return failure(error_code::invalid, "the schedule's time is not between the years 1970 and 9999");
  if (when.kind == schedule_kind::every &&
      (when.interval < shortest_interval || when.interval > longest_interval))
    return failure(error_code::invalid, "the interval must be from 1 second to 100 years");
  if (when.kind != schedule_kind::cron) return done{};
  const auto expression = cron_expression::parse(when.expression);
  if (!expression) return std::unexpected{expression.error()};
  if (!expression->first_match({}))
    return failure(error_code::invalid, fmt::format("\"{}\" names a date that never comes", when.expression));
  return find_zone(when.zone).transform([](const auto&) { return done{}; });
}

std::optional<wall_time> next_due(const schedule& when, wall_time after) {
  if (when.kind == schedule_kind::cron) return next_match(when, after);
  if (when.instant > after) return when.instant;
  if (when.kind == schedule_kind::at) return std::nullopt;
  return when.instant + ((after - when.instant) / when.interval + 1) * when.interval;
}

wall_time latest_due(const schedule& when, wall_time first, wall_time now) {
  // By halving, so that a year of downtime costs little more than a minute of it.
  for (auto bound = now; first < bound;) {
    const auto middle = first + (bound - first) / 2;
    if (const auto next = next_due(when, middle); next && *next <= bound)
      first = *next;
    else
      bound = middle;
  }
  return first;
}

} // namespace holdfast
