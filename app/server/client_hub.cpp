#include "app/server/client_hub.hpp"

#include "app/server/client_session.hpp"
#include "app/server/frames.hpp"
#include "app/server/limits.hpp"

namespace holdfast {

void client_hub::broadcast(std::string_view event, const json::value& payload, scope needs, topic about) {
  if (!wants(about)) return;
  const auto head = event_head(event, payload);
  for (auto* session : members(about))
    if (session->may(needs)) session->pass_on(event, payload, head);
}

void client_hub::subscribe(client_session& session, topic about, bool wanted) {
  auto& sessions = members_.at(static_cast<std::size_t>(about));
  if (wanted)
    sessions.insert(&session);
  else
    sessions.erase(&session);
  keep_ticking();
}

void client_hub::remove(client_session& session) {
  for (auto& sessions : members_) sessions.erase(&session);
}

void client_hub::keep_ticking() {
  if (connections() == 0 || std::exchange(ticking_, true)) return;
  tick_.expires_after(limits::tick_interval);
  tick_.async_wait([this](auto cancelled) {
    if (cancelled) return;
    ticking_ = false;
    const auto head = event_head("tick", {{"ts", to_json(wall_now())}});
    for (auto* session : members(topic::everyone)) session->send_event(head);
    keep_ticking();
  });
}

} // namespace holdfast
