// The supervisor's decisions, apart from the order of turns.
#pragma once

#include <optional>
#include <span>

#include "messages/lifecycle.hpp"

namespace holdfast {

inline constexpr duration breaker_window = 5min;
inline constexpr std::size_t breaker_boots = 3;
inline constexpr duration restart_budget_window = 1h;
inline constexpr std::size_t restart_budget = 5;
/// Messages sent to actors and not yet settled. CAF does not bound mailboxes, so admission does.
inline constexpr std::int64_t max_backlog = 50'000;

// `boots` are newest first.

boot_row next_boot(std::span<const boot_row> boots, wall_time now);

std::size_t recent_unclean_boots(std::span<const boot_row> boots, wall_time now);

/// For how long the breaker holds side services back, if it has tripped.
std::optional<duration> breaker_hold(std::span<const boot_row> boots, wall_time now);

bool agents_may_restart(std::span<const boot_row> boots, wall_time now);

/// Why a new message cannot be accepted now, if it cannot.
std::optional<error> admission_refusal(const gateway_health& health, std::int64_t backlog);

/// The order that holds when `later` arrives during the drain for `earlier`.
stop_order combined(const stop_order& earlier, const stop_order& later);

/// The count after one more death. An actor that `lived` long enough starts it afresh.
int deaths_in_a_row(int before, steady_time::duration lived);

/// How long to wait before replacing an actor that has now died `deaths` times in a row.
duration respawn_delay(int deaths);

} // namespace holdfast
