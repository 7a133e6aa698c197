#include "app/channels/typing.hpp"

namespace holdfast {

void typing_indicators::observe(const gateway_event& event) {
  if (const auto* started = std::get_if<run_started>(&event); started && started->route) {
    running_.insert_or_assign(
        started->of.session,
        std::pair{started->of.run, indicator{*started->route, boost::asio::steady_timer{io_}}});
    return refresh(started->of.session);
  }
  if (running_.empty()) return;
  const auto count_approval = [&](const session_key& session, int change) {
    const auto found = running_.find(session);
    if (found == running_.end()) return;
    auto& open = found->second.second.open_approvals;
    open = std::max(0, open + change);
    refresh(session);
  };
  std::visit(overloaded{[&](const run_ended& ended) {
                          const auto found = running_.find(ended.of.session);
                          if (found != running_.end() && found->second.first == ended.of.run)
                            running_.erase(found);
                        },
                        [&](const approval_requested& asked) { count_approval(asked.call.session, 1); },
                        [&](const approval_resolved& answered) { count_approval(answered.session, -1); },
                        [](const auto& /*other*/) {}},
             event);
}

void typing_indicators::refresh(const session_key& session) {
  const auto found = running_.find(session);
  if (found == running_.end() || found->second.second.open_approvals > 0) return;
  auto& shown = found->second.second;
  const auto interval = show_(shown.route);
  if (interval == 0ms) {
    running_.erase(found);
    return;
  }
  shown.timer.expires_after(interval);
  shown.timer.async_wait([this, session](boost::system::error_code cancelled) {
    if (!cancelled) refresh(session);
  });
}

} // namespace holdfast
