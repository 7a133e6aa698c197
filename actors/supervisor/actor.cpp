#include "actors/supervisor/actor.hpp"

#include <cstdlib>

#include <caf/actor_system.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/supervisor/children.hpp"
#include "actors/supervisor/rules.hpp"
#include "messages/log.hpp"
#include "persistence/pruning.hpp"

namespace holdfast {

namespace {

constexpr duration upkeep_interval = 1min;
/// For marks to commit and sends to settle, and then again for the boot's last row.
constexpr duration halt_grace = 5s;

const log_scope log{"supervisor"};

/// One small pass at a time, each behind the commits that came meanwhile.
void prune_in_passes(const services& shared) {
  post(shared.journal, use_store{[&shared](database& writer) {
                                   if (prune(writer, shared.wall_clock())) prune_in_passes(shared);
                                 },
                                 [](const std::string& why) { log.warn("pruning failed: {}", why); }});
}

class supervisor final : public supervisor_actor::base {
 public:
  supervisor(caf::actor_config& config, const services* shared, std::vector<actor_factory> kinds)
      : supervisor_actor::base(config),
        shared_(*shared),
        children_(*this, *shared, std::move(kinds), health_.phase) {}

  const char* name() const override { return "supervisor"; }

  behavior_type make_behavior() override {
    set_exception_handler([](std::exception_ptr&) -> caf::error {
      log.error("the supervisor died, so the gateway exits");
      std::_Exit(EXIT_FAILURE);
    });
    set_down_handler([this](caf::down_msg& down) {
      children_.died(down.source.id());
      attend();
    });
    return {on<route_mail>(), on<wake_for_handoffs>(),  on<child_report>(),    on<storage_report>(),
            on<alarm_due>(),  on<shutdown_committed>(), on<ask<get_status>>(), on<ask<request_stop>>()};
  }

  void on_exit() override { children_.kill_all(); }

 private:
  template <class Message>
  std::function<void(letter<Message>&)> on() {
    return [this](letter<Message>& next) {
      take(next.content);
      attend();
    };
  }

  void take(route_mail& next) {
    if (next.mail->seeks_admission() || closing_)
      if (auto refusal = admission_refusal(health_, children_.backlog()))
        return next.mail->refuse(std::move(*refusal));
    children_.deliver(next.receiver, std::move(next.mail));
  }

  void take(const wake_for_handoffs& wake) {
    if (health_.phase < gateway_phase::halting) children_.wake_for_handoffs(wake.receiver);
  }

  void take(const child_report& report) { children_.reported(report); }

  void take(storage_report& report) {
    health_.storage_fault = std::move(report.fault);
    announce_health();
  }

  void take(alarm_due /*unused*/) {
    if (armed_for_ && *armed_for_ <= now()) armed_for_.reset();
    if (!upkeep_at_) begin();
  }

  void take(shutdown_committed /*unused*/) { enter(gateway_phase::stopped); }

  void take(const ask<get_status>& request) { request.respond(status()); }

  void take(const ask<request_stop>& request) {
    const auto& order = request.command.order;
    if (health_.phase == gateway_phase::serving) {
      log.info("draining: {}", order.reason);
      health_.stopping = order;
      phase_ends_ = now() + order.budget;
      enter(gateway_phase::draining);
    } else if (health_.phase != gateway_phase::stopped) {
      health_.stopping = combined(*health_.stopping, order);
      if (health_.phase == gateway_phase::draining) phase_ends_ = std::min(phase_ends_, now() + order.budget);
      announce_health();
    }
    request.respond(status());
  }

  void begin() {
    upkeep_at_ = now() + upkeep_interval;
    const auto wall = shared_.wall_clock();
    shared_.metrics.booted(recent_unclean_boots(shared_.boots, wall));
    if (const auto hold = breaker_hold(shared_.boots, wall)) {
      log.warn("{} unclean boots within minutes: side services are held back for {} s", breaker_boots,
               *hold / 1s);
      breaker_ends_ = now() + *hold;
      health_.breaker_until = wall + *hold;
    }
    announce_health();
  }

  /// Does whatever is due, and sets the alarm for what is not yet.
  void attend() {
    if (!upkeep_at_ || health_.phase == gateway_phase::stopped) return;
    if (*upkeep_at_ <= now()) keep_up();
    if (health_.breaker_until && breaker_ends_ <= now()) {
      health_.breaker_until.reset();
      announce_health();
    }
    auto next = closing_ ? *upkeep_at_ : std::min(*upkeep_at_, children_.attend().value_or(*upkeep_at_));
    if (health_.breaker_until) next = std::min(next, breaker_ends_);
    if (health_.phase != gateway_phase::serving) {
      continue_stopping();
      next = std::min(next, phase_ends_);
    }
    // CAF cannot cancel a delayed message, so there is a new one only for an earlier time.
    if (armed_for_ && *armed_for_ <= next) return;
    armed_for_ = next;
    const auto delay =
        std::chrono::ceil<std::chrono::microseconds>(std::max(next - now(), steady_time::duration{}));
    delayed_anon_send(caf::actor_cast<supervisor_actor>(this), delay, letter<alarm_due>{});
  }

  void keep_up() {
    upkeep_at_ = now() + upkeep_interval;
    if (health_.storage_fault || closing_) return;
    // The age of interrupted work is counted from this.
    if (children_.hold_drain()) record_boot(std::nullopt, [](const verdict&) {});
    prune_in_passes(shared_);
  }

  void continue_stopping() {
    const auto is_over = [&] { return !children_.hold_drain() || phase_ends_ <= now(); };
    if (health_.phase == gateway_phase::draining && is_over()) {
      phase_ends_ = now() + halt_grace;
      enter(gateway_phase::halting);
    }
    if (health_.phase != gateway_phase::halting) return;
    if (!closing_ && is_over()) {
      closing_ = true;
      phase_ends_ = now() + halt_grace;
      record_boot(health_.stopping->cause,
                  [&shared = shared_](const verdict&) { post(shared.supervisor, shutdown_committed{}); });
    } else if (closing_ && phase_ends_ <= now()) {
      log.warn("the shutdown could not be recorded; the next boot will treat it as a crash");
      enter(gateway_phase::stopped);
    }
  }

  void record_boot(std::optional<stop_cause> stopped_by, sink<verdict> then) {
    auto boot = shared_.boots.front();
    boot.seen_at = shared_.wall_clock();
    boot.stopped_by = stopped_by;
    post(shared_.journal, commit_changes{{put(boot)}, std::move(then)});
  }

  void enter(gateway_phase phase) {
    if (std::exchange(health_.phase, phase) == phase) return;
    if (phase != gateway_phase::stopped) children_.tick_all();
    announce_health();
  }

  void announce_health() {
    shared_.metrics.health_changed(health_);
    shared_.outside.health(health_);
  }

  gateway_status status() {
    gateway_status current{.health = health_, .boot = shared_.boots.front()};
    if (health_.phase == gateway_phase::draining)
      current.drain_left = std::max(std::chrono::ceil<duration>(phase_ends_ - now()), 0ms);
    children_.describe(current);
    return current;
  }

  steady_time now() { return clock().now(); }

  const services& shared_;
  gateway_health health_;
  children children_;
  std::optional<steady_time> armed_for_;
  std::optional<steady_time> upkeep_at_;
  steady_time breaker_ends_;
  steady_time phase_ends_;
  /// The halt is over, and its record is on the way to the disk.
  bool closing_{};
};

} // namespace

supervisor_actor spawn_supervisor(caf::actor_system& system, const services& shared,
                                  std::vector<actor_factory> kinds) {
  return system.spawn<supervisor>(&shared, std::move(kinds));
}

} // namespace holdfast
