#pragma once

#include "app/programs/runner/command.hpp"

namespace holdfast::runner {

/// Keeps the output, serves the control socket and enforces the timeout until the command's last process has
/// gone, and then publishes the result. `signals` is a signalfd.
void supervise(const job& work, command started, int signals);

} // namespace holdfast::runner
