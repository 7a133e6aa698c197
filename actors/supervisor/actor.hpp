#pragma once

#include "actors/engine/services.hpp"

namespace holdfast {

/// The root of all journaled actors: their mail passes through it, and it drains them for a stop.
/// It waits for a first `alarm_due` before it does anything.
supervisor_actor spawn_supervisor(caf::actor_system& system, const services& shared,
                                  std::vector<actor_factory> kinds);

} // namespace holdfast
