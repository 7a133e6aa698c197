#pragma once

#include <sys/types.h>

#include <map>

namespace holdfast {

/// Every process, by its parent.
std::multimap<pid_t, pid_t> processes_by_parent();

/// For a subreaper that includes the processes which left their group or session, or lost their parent.
void signal_descendants(int signal);

} // namespace holdfast
