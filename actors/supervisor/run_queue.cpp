#include "actors/supervisor/run_queue.hpp"

#include <algorithm>

#include "actors/engine/earliest.hpp"

namespace holdfast {

namespace {

constexpr int second_attempt = 2;
constexpr int last_attempt = 3;
constexpr duration longest_second_gap = 100ms;
/// A large wave of second attempts closes up, so that it takes seconds and not minutes.
constexpr duration second_wave = 2s;
/// A last attempt has the lane to itself until it ends, or this long.
constexpr duration last_attempt_gap = 2s;

duration backoff(int attempt) {
  return attempt < second_attempt ? 0s : 1s * (1 << (attempt - second_attempt));
}

} // namespace

std::optional<steady_time> run_queue::lane::due() const {
  if (waiters.empty()) return std::nullopt;
  return std::max(closed_until, waiters.begin()->second.not_before);
}

bool run_queue::try_take(const std::string& session, std::size_t limit) {
  if (running_.size() >= limit || !lanes_[0].waiters.empty() || places_.contains(session)) return false;
  return running_.insert(session).second;
}

void run_queue::want(const std::string& session, int attempt, wall_time last_tried, steady_time now) {
  attempt = std::min(attempt, last_attempt);
  if (const auto place = places_.find(session); place != places_.end() && place->second.first == attempt)
    return;
  release(session);
  const rank order{attempt == last_attempt ? -last_tried.time_since_epoch().count() : 0, ++arrivals_};
  lanes_[attempt].waiters.emplace(order, waiter{session, now + backoff(attempt)});
  places_.emplace(session, std::pair{attempt, order});
}

void run_queue::release(const std::string& session) {
  if (running_.erase(session) > 0 && session == last_attempt_holder_) {
    last_attempt_holder_.clear();
    lanes_[last_attempt].closed_until = {};
  }
  if (const auto place = places_.extract(session))
    lanes_[place.mapped().first].waiters.erase(place.mapped().second);
}

std::optional<std::string> run_queue::grant(steady_time now, std::size_t limit) {
  if (running_.size() >= limit) return std::nullopt;
  for (int tried = 0; tried < lane_count; ++tried) {
    const int attempt = (next_lane_ + tried) % lane_count;
    auto& lane = lanes_[attempt];
    if (const auto due = lane.due(); !due || *due > now) continue;
    auto session = lane.waiters.begin()->second.session;
    if (attempt == second_attempt)
      lane.closed_until =
          now + std::clamp<duration>(second_wave / std::ssize(lane.waiters), 2ms, longest_second_gap);
    release(session);
    if (attempt == last_attempt) {
      lane.closed_until = now + last_attempt_gap;
      last_attempt_holder_ = session;
    }
    running_.insert(session);
    next_lane_ = attempt + 1;
    return session;
  }
  return std::nullopt;
}

std::optional<steady_time> run_queue::next_due() const {
  return earliest(lanes_[second_attempt].due(), lanes_[last_attempt].due());
}

} // namespace holdfast
