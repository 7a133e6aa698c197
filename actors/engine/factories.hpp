#pragma once

#include "actors/engine/services.hpp"

namespace holdfast {

// Each is defined in its kind's actor.cpp.
actor_factory session_factory();
actor_factory task_factory();
actor_factory scheduler_factory();
actor_factory outbox_factory();

inline std::vector<actor_factory> all_factories() {
  return {session_factory(), task_factory(), outbox_factory(), scheduler_factory()};
}

} // namespace holdfast
