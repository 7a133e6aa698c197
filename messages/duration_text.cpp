#include "messages/duration_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "messages/text.hpp"

namespace holdfast {

namespace {

struct unit {
  std::string_view name;
  duration length;
};

constexpr std::array<unit, 6> units{
    {{"w", 168h}, {"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

/// Far enough for any schedule, and near enough that a clock in nanoseconds can add it.
constexpr duration longest = 100 * 365 * 24h;

} // namespace

result<duration> parse_duration(std::string_view text, duration bare_unit) {
  const auto refusal = [&] {
    return failure(error_code::invalid,
                   fmt::format("\"{}\" is not a duration such as 30s, 5m or 1h30m, of at most 100 years",
                               first_bytes(text, 80)));
  };
  const auto lower = lowercase(trim(text));
  std::string_view rest = lower;
  double total = 0;
  do {
    const bool first = rest.size() == lower.size();
    double count = 0;
    const auto [end, fault] =
        std::from_chars(rest.data(), rest.data() + rest.size(), count, std::chars_format::fixed);
    if (fault != std::errc{} || !std::isfinite(count) || count < 0) return refusal();
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    const auto name = rest.substr(0, rest.find_first_of("0123456789"));
    rest.remove_prefix(name.size());
    const auto* found = std::ranges::find(units, trim(name), &unit::name);
    if (found == units.end() && !(first && name.empty())) return refusal();
    total += count * static_cast<double>((found == units.end() ? bare_unit : found->length).count());
  } while (!rest.empty());
  if (total > static_cast<double>(longest.count())) return refusal();
  return duration{std::llround(total)};
}

std::string duration_text(duration span) {
  if (span < 1s) return fmt::format("{}ms", span.count());
  const auto* large = std::ranges::find_if(units.begin() + 1, units.end(),
                                           [&](const unit& each) { return span >= each.length; });
  const auto* small = large + 1;
  const auto rest = large->length == 1s ? 0 : span % large->length / small->length;
  return fmt::format("{}{}", span / large->length, large->name) +
         (rest ? fmt::format("{}{}", rest, small->name) : "");
}

} // namespace holdfast
