// What several scenarios are made of.
#pragma once

#include "test/simulation/model.hpp"

namespace holdfast {

inline const session_key main_key{"agent:main:main"};

inline planned_call spawn(const std::string& job) {
  return {"sessions_spawn", {{"task", job_text(job)}}};
}

} // namespace holdfast
