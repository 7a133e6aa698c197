#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "app/programs/runner/protocol.hpp"

namespace holdfast::runner {

struct job {
  /// Zero means no limit.
  std::chrono::milliseconds timeout{};
  input_mode input = input_mode::none;
  std::string workdir;
  std::string shell;
  std::string command;
  std::vector<std::string> environment;
};

/// From `job_descriptor`.
std::optional<job> read_job();

struct command {
  pid_t shell{};
  /// Neither blocks. -1 when there is none.
  int output = -1;
  int input = -1;
};

/// Starts the shell in a session of its own. On failure, `errno` says why.
std::optional<command> start_command(job& work);

} // namespace holdfast::runner
