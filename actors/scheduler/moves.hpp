// What the scheduler's rules share.
#pragma once

#include "actors/scheduler/rules.hpp"

namespace holdfast {

/// Writes the job, and puts it in its place in the agenda.
void save_job(scheduler_step& s, scheduled_job& job);

void begin_run(scheduler_step& s, scheduled_job& job, run_id run, wall_time due);

/// Does what is due, and sets the timer. Every rule ends with it.
void attend(scheduler_step& s);

} // namespace holdfast
