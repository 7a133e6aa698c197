#include "actors/supervisor/rules.hpp"

#include <algorithm>

namespace holdfast {

namespace {

/// Either side of now, so that a clock set back by a day does not keep an old event recent for a day.
bool within(duration window, wall_time then, wall_time now) {
  return std::chrono::abs(now - then) < window;
}

bool is_recent_unclean(const boot_row& boot, wall_time now) {
  return boot.unclean && within(breaker_window, boot.started_at, now);
}

} // namespace

boot_row next_boot(std::span<const boot_row> boots, wall_time now) {
  if (boots.empty()) return {.id = {1}, .started_at = now, .seen_at = now};
  return {.id = {boots.front().id.value + 1},
          .started_at = now,
          .seen_at = now,
          .unclean = !boots.front().stopped_by};
}

std::size_t recent_unclean_boots(std::span<const boot_row> boots, wall_time now) {
  return std::ranges::count_if(boots, [&](const auto& boot) { return is_recent_unclean(boot, now); });
}

std::optional<duration> breaker_hold(std::span<const boot_row> boots, wall_time now) {
  std::size_t seen = 0;
  for (const auto& boot : boots)
    if (is_recent_unclean(boot, now) && ++seen == breaker_boots)
      return breaker_window - age(boot.started_at, now);
  return std::nullopt;
}

bool agents_may_restart(std::span<const boot_row> boots, wall_time now) {
  const std::size_t used = std::ranges::count_if(boots, [&](const auto& boot) {
    return boot.stopped_by == stop_cause::agent_request && within(restart_budget_window, boot.seen_at, now);
  });
  return used < restart_budget;
}

std::optional<error> admission_refusal(const gateway_health& health, std::int64_t backlog) {
  if (health.phase != gateway_phase::serving)
    return error{error_code::restarting, "the gateway is restarting; send the message again shortly"};
  if (health.storage_fault)
    return error{error_code::unavailable, "the gateway cannot store messages: " + *health.storage_fault};
  if (backlog >= max_backlog)
    return error{error_code::unavailable, "the gateway is overloaded; send the message again shortly"};
  return std::nullopt;
}

stop_order combined(const stop_order& earlier, const stop_order& later) {
  // An agent's request stays on record, or it could dodge its budget behind a config change.
  auto order =
      later.cause == stop_cause::agent_request || (earlier.restart && !later.restart) ? later : earlier;
  order.restart = earlier.restart && later.restart;
  order.budget = std::min(earlier.budget, later.budget);
  return order;
}

int deaths_in_a_row(int before, steady_time::duration lived) {
  return lived < 1min ? before + 1 : 1;
}

duration respawn_delay(int deaths) {
  if (deaths <= 1) return 0ms;
  return std::min<duration>(100ms * (1 << std::min(deaths - 2, 10)), 30s);
}

} // namespace holdfast
