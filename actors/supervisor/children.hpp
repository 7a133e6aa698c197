// The journaled actors that are loaded: starting, feeding, waking, replacing and unloading them.
#pragma once

#include <map>
#include <unordered_map>

#include <caf/scheduled_actor.hpp>

#include "actors/engine/services.hpp"
#include "actors/supervisor/run_queue.hpp"

namespace holdfast {

class children {
 public:
  /// `parent` monitors them, and `phase` is its own.
  children(caf::scheduled_actor& parent, const services& shared, std::vector<actor_factory> kinds,
           const gateway_phase& phase);

  void deliver(const address& to, std::shared_ptr<parcel> mail);
  void wake_for_handoffs(const address& receiver);
  void tick_all();

  void reported(const child_report& report);
  void died(caf::actor_id id);

  /// Grants slots, fires timers, replaces the dead and unloads the idle. Returns when to call it again.
  std::optional<steady_time> attend();

  void kill_all();

  std::int64_t backlog() const { return backlog_; }
  bool hold_drain() const { return holding_drain_ > 0; }
  void describe(gateway_status& status) const;

 private:
  struct child {
    const address* name{};
    /// Held until its `down_msg`. Null while it waits to be replaced.
    caf::actor handle;
    lease_id lease;
    std::int64_t sent{};
    std::int64_t settled{};
    /// The delivery that carried its latest permit. Earlier reports say nothing about that slot.
    std::int64_t permit_at{};
    bool owes_handoffs{};
    activity last;
    std::optional<steady_time> timer;
    /// Mail that came while it waited to be replaced.
    std::vector<std::shared_ptr<parcel>> held;
    int deaths{};
    steady_time died_at;
    bool counted_for_drain{};
    bool idle_at_last_sweep{};

    bool is_quiet() const { return handle && settled == sent && !owes_handoffs; }
  };
  struct address_hash {
    std::size_t operator()(const address& key) const { return std::hash<std::string>{}(key.name); }
  };

  const actor_factory& factory_for(actor_kind kind) const;
  child& find_or_spawn(const address& name);
  void spawn(child& target);
  void nudge(child& target, briefing brief);
  briefing count_delivery(child& target, briefing brief);
  void count_settled(child& target, std::int64_t settled);
  void set_timer(child& target, std::optional<steady_time> when);
  void recount_for_drain(child& target);
  void unload_idle();
  steady_time now() const;
  std::size_t slot_limit() const;

  caf::scheduled_actor& parent_;
  const services& shared_;
  std::vector<actor_factory> kinds_;
  const gateway_phase& phase_;
  std::unordered_map<address, child, address_hash> by_address_;
  std::unordered_map<caf::actor_id, child*> by_id_;
  std::map<std::pair<steady_time, lease_id>, child*> timers_;
  run_queue slots_;
  std::optional<steady_time> sweep_at_;
  std::int64_t backlog_{};
  std::int64_t holding_drain_{};
};

} // namespace holdfast
