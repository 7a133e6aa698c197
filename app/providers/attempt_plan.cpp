#include "app/providers/attempt_plan.hpp"

#include "app/io/time_text.hpp"

namespace holdfast {
namespace {

constexpr duration first_backoff = 250ms;

int get_failure_cost(const provider_error& error) {
  switch (error.kind) {
    case provider_error_kind::throttled:
      // Without a delay from the provider, eight attempts span over 30 s.
      return error.retry_after ? 2 : 1;
    case provider_error_kind::transient:
      return 2;
    case provider_error_kind::empty_answer:
    case provider_error_kind::tool_call_as_text:
      return 3;
    case provider_error_kind::timeout:
      return 4;
    default:
      return retry_budget_per_model;
  }
}

/// A model that wrote an unusable answer tends to write it again, unless it is told.
void set_retry_instruction(candidate& failed, provider_error_kind kind) {
  auto& instruction = failed.repairs.options.record.retry_instruction;
  if (kind == provider_error_kind::tool_call_as_text)
    instruction =
        "Your last answer had a tool call written as text, so it was not run. Call the tool through the "
        "tool-calling interface. To show such markup to the user, put it in a code block.";
  else if (kind == provider_error_kind::empty_answer && failed.failure_count > 0)
    instruction = "Your last answer was empty. Write your answer now.";
}

} // namespace

candidate* select_candidate(std::vector<candidate>& candidates, steady_time now) {
  candidate* best = nullptr;
  for (auto& next : candidates)
    if (next.retry_budget > 0 && (!best || std::max(now, next.not_before) < best->not_before)) best = &next;
  return best;
}

void record_failure(candidate& failed, const provider_error& error, steady_time now, double jitter) {
  failed.last_error = error.message;
  failed.retry_budget -= get_failure_cost(error);
  set_retry_instruction(failed, error.kind);
  if (error.retry_after > max_retry_delay && failed.retry_budget > 0) {
    failed.retry_budget = 0;
    failed.last_error += fmt::format(" (it asks to wait {})", duration_text(*error.retry_after));
  }
  const auto backoff = first_backoff * (1 << failed.failure_count++);
  // The server is healthy, so waiting would gain nothing.
  if (error.kind == provider_error_kind::empty_answer || error.kind == provider_error_kind::tool_call_as_text)
    return;
  // Turns that failed together must not all come back together.
  failed.not_before =
      now + error.retry_after.value_or(backoff) + std::chrono::duration_cast<duration>(backoff * jitter);
}

} // namespace holdfast
