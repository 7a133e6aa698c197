#include "actors/engine/news.hpp"

#include "messages/log.hpp"

namespace holdfast {

void tell(const services& shared, news& owed) {
  for (const auto& decision : std::exchange(owed.recoveries, {})) shared.metrics.recovered(decision);
  if (const auto respond = std::exchange(owed.respond, nullptr)) respond();
  for (auto& event : std::exchange(owed.events, {})) {
    if (const auto* ended = std::get_if<run_ended>(&event)) shared.metrics.turn_ended(*ended);
    shared.outside.events(std::move(event));
  }
}

pending_news::~pending_news() {
  try {
    if (committed_) tell();
  } catch (const std::exception& fault) {
    log_scope{"supervisor"}.write(log_level::err, fault.what());
  }
}

} // namespace holdfast
