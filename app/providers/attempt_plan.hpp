// Which model to try next, and when. Pure: time and jitter are arguments.
#pragma once

#include "app/providers/request_repair.hpp"

namespace holdfast {

/// Each failure of a model spends a part of this, by its kind.
inline constexpr int retry_budget_per_model = 8;
/// A model that asks for a longer wait is given up on, so that the user hears of it.
inline constexpr duration max_retry_delay = 60s;

struct candidate {
  resolved_model target;
  repair_state repairs;
  steady_time not_before;
  int retry_budget = retry_budget_per_model;
  int failure_count{};
  std::string last_error;
};

/// The first that is ready, or else the one that will be ready soonest. Null when all are used up.
candidate* select_candidate(std::vector<candidate>& candidates, steady_time now);

/// For an error that no repair answers. `jitter` is from 0 to 1.
void record_failure(candidate& failed, const provider_error& error, steady_time now, double jitter);

} // namespace holdfast
