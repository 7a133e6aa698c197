#include "actors/supervisor/children.hpp"

#include <caf/actor_clock.hpp>

#include "actors/engine/earliest.hpp"
#include "actors/supervisor/rules.hpp"

namespace holdfast {

namespace {

/// An idle child is unloaded at its second sweep, so a quick exchange does not reload it for each message.
constexpr duration sweep_interval = 1s;
constexpr std::size_t max_listed = 200;

} // namespace

children::children(caf::scheduled_actor& parent, const services& shared, std::vector<actor_factory> kinds,
                   const gateway_phase& phase)
    : parent_(parent), shared_(shared), kinds_(std::move(kinds)), phase_(phase) {}

void children::deliver(const address& to, std::shared_ptr<parcel> mail) {
  auto& target = find_or_spawn(to);
  if (!target.handle) {
    if (mail->seeks_admission())
      return mail->refuse(
          {error_code::unavailable, "the session is being restarted after a fault; try again"});
    target.held.push_back(std::move(mail));
    return;
  }
  // With its permit in hand, a session admits a message and begins its turn in one commit.
  const bool permit = mail->seeks_admission() && slots_.try_take(to.name, slot_limit());
  mail->deliver(target.handle, count_delivery(target, {.permit = permit}));
}

void children::wake_for_handoffs(const address& receiver) {
  nudge(find_or_spawn(receiver), {.handoffs = true});
}

void children::tick_all() {
  for (auto& [name, target] : by_address_) nudge(target, {});
}

void children::reported(const child_report& report) {
  const auto found = by_address_.find(report.child);
  if (found == by_address_.end() || found->second.lease != report.lease || !found->second.handle) return;
  auto& target = found->second;
  count_settled(target, report.settled);
  target.owes_handoffs = report.owes_handoffs;
  target.last = report.now;
  set_timer(target, report.now.wake_at);
  recount_for_drain(target);
  if (report.child.kind == actor_kind::session && target.settled >= target.permit_at) {
    if (report.now.slot == slot_use::none) slots_.release(report.child.name);
    if (report.now.slot == slot_use::wanted)
      slots_.want(report.child.name, report.now.attempt, report.now.last_tried, now());
  }
  if (report.now.doing.empty() && !sweep_at_) sweep_at_ = now() + sweep_interval;
}

void children::died(caf::actor_id id) {
  const auto node = by_id_.extract(id);
  if (!node) return;
  auto& target = *node.mapped();
  shared_.metrics.actors_changed(target.name->kind, -1);
  shared_.metrics.restarted(target.name->kind);
  if (target.name->kind == actor_kind::session) slots_.release(target.name->name);
  count_settled(target, target.sent);
  target.handle = nullptr;
  target.last = {.doing = "waiting to be restarted"};
  target.deaths = deaths_in_a_row(target.deaths, now() - target.died_at);
  target.died_at = now();
  set_timer(target, now() + respawn_delay(target.deaths));
  recount_for_drain(target);
}

std::optional<steady_time> children::attend() {
  const auto time = now();
  while (!timers_.empty() && timers_.begin()->first.first <= time) {
    auto& target = *timers_.begin()->second;
    set_timer(target, std::nullopt);
    const bool replaced = !target.handle;
    if (replaced) spawn(target);
    nudge(target, {.handoffs = replaced});
    for (auto& mail : std::exchange(target.held, {})) deliver(*target.name, std::move(mail));
  }
  if (sweep_at_ && *sweep_at_ <= time) unload_idle();

  auto next =
      earliest(sweep_at_, timers_.empty() ? std::nullopt : std::optional{timers_.begin()->first.first});
  if (phase_ == gateway_phase::serving && slots_.waiting() > 0) {
    const auto limit = slot_limit();
    while (auto session = slots_.grant(time, limit))
      nudge(by_address_.at({actor_kind::session, std::move(*session)}), {.permit = true});
    if (slots_.running() < limit) next = earliest(next, slots_.next_due());
  }
  shared_.metrics.turns_changed(slots_.running(), slots_.waiting());
  return next;
}

void children::kill_all() {
  for (auto& [name, target] : by_address_)
    if (target.handle) kill_actor(target.handle);
  timers_.clear();
  by_id_.clear();
  by_address_.clear();
}

void children::describe(gateway_status& status) const {
  status.running_turns = static_cast<std::int64_t>(slots_.running());
  status.waiting_turns = static_cast<std::int64_t>(slots_.waiting());
  status.actor_count = std::ssize(by_address_);
  for (const auto& [name, target] : by_address_) {
    if (status.actors.size() < max_listed)
      status.actors.push_back(
          {name, target.sent - target.settled, target.deaths, std::string{target.last.doing}});
    if (!target.last.holds_drain) continue;
    ++status.blocker_count;
    if (status.blockers.size() < max_listed)
      status.blockers.push_back({name, std::string{target.last.doing}});
  }
}

const actor_factory& children::factory_for(actor_kind kind) const {
  const auto found = std::ranges::find(kinds_, kind, &actor_factory::kind);
  if (found == kinds_.end()) throw std::logic_error(fmt::format("no factory makes a {}", name_of(kind)));
  return *found;
}

children::child& children::find_or_spawn(const address& name) {
  const auto [place, is_new] = by_address_.try_emplace(name);
  if (is_new) {
    place->second.name = &place->first;
    spawn(place->second);
  }
  return place->second;
}

void children::spawn(child& target) {
  target.lease = {shared_.serials.next()};
  target.sent = target.settled = target.permit_at = 0;
  target.handle = factory_for(target.name->kind)
                      .spawn(parent_.system(), shared_, target.name->name, target.lease, phase_);
  parent_.monitor(target.handle);
  by_id_.emplace(target.handle.id(), &target);
  shared_.metrics.actors_changed(target.name->kind, 1);
}

void children::nudge(child& target, briefing brief) {
  // A replacement looks at the phase and its hand-offs anyway.
  if (target.handle) factory_for(target.name->kind).nudge(target.handle, count_delivery(target, brief));
}

briefing children::count_delivery(child& target, briefing brief) {
  ++target.sent;
  ++backlog_;
  shared_.metrics.mailbox_changed(target.name->kind, 1);
  if (brief.permit) target.permit_at = target.sent;
  target.idle_at_last_sweep = false;
  recount_for_drain(target);
  brief.phase = phase_;
  return brief;
}

void children::count_settled(child& target, std::int64_t settled) {
  const auto more = settled - std::exchange(target.settled, settled);
  backlog_ -= more;
  shared_.metrics.mailbox_changed(target.name->kind, -more);
}

void children::set_timer(child& target, std::optional<steady_time> when) {
  if (target.timer == when) return;
  if (target.timer) timers_.erase({*target.timer, target.lease});
  if (when) timers_.emplace(std::pair{*when, target.lease}, &target);
  target.timer = when;
}

void children::recount_for_drain(child& target) {
  const bool holds = target.handle && (!target.is_quiet() || target.last.holds_drain);
  holding_drain_ += int{holds} - int{std::exchange(target.counted_for_drain, holds)};
}

void children::unload_idle() {
  sweep_at_.reset();
  for (auto place = by_address_.begin(); place != by_address_.end();) {
    auto& target = place->second;
    const bool idle = target.is_quiet() && target.last.doing.empty() && !target.last.wake_at;
    if (idle && target.idle_at_last_sweep) {
      by_id_.erase(target.handle.id());
      kill_actor(target.handle);
      shared_.metrics.actors_changed(place->first.kind, -1);
      place = by_address_.erase(place);
      continue;
    }
    target.idle_at_last_sweep = idle;
    if (idle) sweep_at_ = now() + sweep_interval;
    ++place;
  }
}

steady_time children::now() const {
  return parent_.clock().now();
}

std::size_t children::slot_limit() const {
  return shared_.config.get()->max_concurrent;
}

} // namespace holdfast
