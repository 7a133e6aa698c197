#pragma once

#include "actors/engine/interfaces.hpp"
#include "actors/runtime.hpp"
#include "actors/telemetry.hpp"

namespace holdfast {

/// What all actors share. It outlives them, and does not change once they run.
struct services {
  const holdfast::runtime& runtime;
  const latest<policy>& config;
  serial_source& serials;
  telemetry& metrics;
  /// The sum of each actor's `activity::queued_bytes`.
  std::atomic<std::int64_t>& queued_bytes;
  std::function<wall_time()> wall_clock;
  /// Newest first, beginning with this one.
  std::vector<boot_row> boots;
  restore_row restore;

  journal_actor journal;
  supervisor_actor supervisor;
  /// Its requests go to the edge's typed actors.
  edge outside;

  /// Makes `reports` lead to a journaled actor, in this life or its next.
  template <class Protocol, class Report>
  void direct_reports(sink<Report>& reports, std::string name) const {
    reports = [this, name = std::move(name)](Report report) {
      runtime.send<Protocol>(name, std::move(report));
    };
  }
};

/// How the supervisor handles one kind of journaled actor without knowing its types.
struct actor_factory {
  actor_kind kind;
  /// The actors that must be loaded at boot.
  std::vector<std::string> (*unfinished)(database&);
  caf::actor (*spawn)(caf::actor_system&, const services&, std::string name, lease_id, gateway_phase);
  void (*nudge)(const caf::actor&, briefing);
};

} // namespace holdfast
