// Running a short program to its end. This blocks.
#pragma once

#include "app/io/child_process.hpp"
#include "messages/time.hpp"

namespace holdfast {

/// What the child wrote to standard output. If it started but failed, the error is `invalid`, and says how it
/// ended and what it wrote to standard error.
result<std::string> output_of(child_plan plan, duration patience, std::size_t max_output_bytes = 64 * 1024);

} // namespace holdfast
