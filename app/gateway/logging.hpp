#pragma once

namespace holdfast {

struct settings;

/// Sends the process's log to standard error, and to a file in the state folder. Call it again when the
/// settings change, so that their secrets are hidden too.
void start_logging(const settings& config);

} // namespace holdfast
