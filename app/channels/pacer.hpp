// Decides whose turn it is to send on one channel, within its rate limits. Pure: the time is an argument.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "messages/outbox.hpp"

namespace holdfast {

class pacer {
 public:
  pacer(rate_limit overall, rate_limit per_conversation)
      : overall_(overall), per_conversation_(per_conversation) {}

  /// Takes the place of an earlier request of the same conversation.
  void add(request_clearance request, steady_time now);
  /// The request that has been due longest, if one may be cleared now. It counts as a send.
  std::optional<request_clearance> take(steady_time now);
  /// When `take` has something next.
  std::optional<steady_time> next_due() const;
  /// The soonest that this conversation could send, if no other waited.
  steady_time free_at(const std::string& conversation) const;

  void pause_until(steady_time time) { paused_until_ = std::max(paused_until_, time); }
  /// By conversation.
  const std::unordered_map<std::string, request_clearance>& waiting() const { return waiting_; }
  void clear();

 private:
  /// The times of the latest sends, at most as many as the limit counts.
  using send_times = std::deque<steady_time>;
  steady_time conversation_free_at(const std::string& conversation) const;

  rate_limit overall_;
  rate_limit per_conversation_;
  steady_time paused_until_;
  send_times all_sends_;
  std::unordered_map<std::string, send_times> sends_;
  steady_time next_sweep_;
  std::unordered_map<std::string, request_clearance> waiting_;
  std::multimap<steady_time, std::string> order_;
};

} // namespace holdfast
