#pragma once

#include "app/cli/command.hpp"
#include "config/paths.hpp"

namespace holdfast {

/// For a command that works on the state folder itself, and must not seem to act on a distant gateway.
inline const state_paths& local_state(invocation& call) {
  if (call.has("url"))
    throw command_failure("this command works on the state folder, so run it on the gateway's machine",
                          exit_status::usage);
  return call.paths();
}

} // namespace holdfast
