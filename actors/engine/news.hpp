// What an event's outcome owes to those outside the actor.
#pragma once

#include "actors/engine/services.hpp"

namespace holdfast {

struct news {
  std::function<void()> respond;
  std::vector<gateway_event> events;
  std::vector<recovery_decision> recoveries;
};

/// Leaves `owed` empty, so nothing is told twice.
void tell(const services& shared, news& owed);

/// News that waits for its commit. Once that has happened it is told, even if its actor dies first: the
/// replacement repeats effects from what the store holds, but cannot know what watchers have heard.
class pending_news {
 public:
  pending_news(const services& shared, news owed) : shared_(shared), owed_(std::move(owed)) {}
  pending_news(const pending_news&) = delete;
  pending_news& operator=(const pending_news&) = delete;
  ~pending_news();

  /// On the journal's thread, before the actor hears of it.
  void committed() { committed_ = true; }
  void tell() { holdfast::tell(shared_, owed_); }

 private:
  const services& shared_;
  news owed_;
  bool committed_{};
};

} // namespace holdfast
