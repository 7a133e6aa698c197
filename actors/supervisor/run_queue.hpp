// Which session's turn runs next, within `maxConcurrent`.
//
// New turns and resumptions take free slots in turn, so neither starves the other. A second attempt to
// resume waits 1 s and a third 2 s. One turn may be what kills the process, so these later attempts are
// kept apart: second attempts start at intervals, and third ones singly, the one tried last going first.
// The likeliest culprit then spends its last attempt alone.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "messages/time.hpp"

namespace holdfast {

class run_queue {
 public:
  /// Takes a slot for a new turn, if one is free and no other new turn waits.
  bool try_take(const std::string& session, std::size_t limit);

  /// `attempt` is 0 for a new turn. Asking again keeps the place in the queue.
  void want(const std::string& session, int attempt, wall_time last_tried, steady_time now);

  /// Gives up the session's slot, or its place.
  void release(const std::string& session);

  /// The next session that may run now. It holds a slot from here on.
  std::optional<std::string> grant(steady_time now, std::size_t limit);

  /// When a later attempt's wait ends.
  std::optional<steady_time> next_due() const;

  std::size_t running() const { return running_.size(); }
  std::size_t waiting() const { return places_.size(); }

 private:
  static constexpr int lane_count = 4;
  using rank = std::pair<std::int64_t, std::int64_t>;
  struct waiter {
    std::string session;
    steady_time not_before;
  };
  struct lane {
    std::map<rank, waiter> waiters;
    steady_time closed_until;

    std::optional<steady_time> due() const;
  };

  /// By attempt.
  std::array<lane, lane_count> lanes_;
  std::unordered_map<std::string, std::pair<int, rank>> places_;
  std::unordered_set<std::string> running_;
  std::string last_attempt_holder_;
  std::int64_t arrivals_{};
  int next_lane_{};
};

} // namespace holdfast
