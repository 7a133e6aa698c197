// The runtime's metrics. Label sets are bounded by enums.
#pragma once

#include <array>
#include <chrono>

#include "actors/engine/step.hpp"

namespace prometheus {
class Counter;
class Gauge;
class Histogram;
class Registry;
template <class T>
class Family;
} // namespace prometheus

namespace holdfast {

struct actor_series {
  prometheus::Gauge* live;
  prometheus::Gauge* mailbox;
  prometheus::Histogram* handling;
  prometheus::Counter* restarts;
};

actor_series series_of_actors(prometheus::Registry& registry, const std::string& kind);

/// Safe on any thread.
class telemetry {
 public:
  using seconds = std::chrono::duration<double>;

  explicit telemetry(prometheus::Registry& registry);

  void actors_changed(actor_kind kind, int by);
  void mailbox_changed(actor_kind kind, std::int64_t by);
  void handled(actor_kind kind, seconds taken);
  void restarted(actor_kind kind);
  void committed(std::size_t appends, seconds taken);
  void turn_ended(const run_ended& turn);
  void turns_changed(std::size_t running, std::size_t waiting);
  void booted(std::size_t recent_unclean_boots);
  void health_changed(const gateway_health& health);
  /// Logs it too.
  void recovered(const recovery_decision& decision);

 private:
  template <class Enum>
  static constexpr auto count_of = boost::mp11::mp_size<boost::describe::describe_enumerators<Enum>>::value;

  actor_series& of(actor_kind kind) { return kinds_[static_cast<std::size_t>(kind)]; }

  std::array<actor_series, count_of<actor_kind>> kinds_{};
  std::array<prometheus::Counter*, count_of<turn_outcome>> turns_{};
  prometheus::Family<prometheus::Counter>& recoveries_;
  prometheus::Family<prometheus::Histogram>& recovery_ages_;
  prometheus::Histogram& commit_time_;
  prometheus::Histogram& batch_size_;
  prometheus::Histogram& turn_time_;
  prometheus::Gauge& running_;
  prometheus::Gauge& waiting_;
  prometheus::Gauge& unclean_boots_;
  prometheus::Gauge& breaker_;
  prometheus::Gauge& draining_;
  prometheus::Gauge& storage_fault_;
};

} // namespace holdfast
