#pragma once

namespace holdfast {

/// From here on no thread can open a file or a socket, start a program or signal another process. A script
/// has no function for any of these; this holds even if it finds a bug in the engine. Throws if it cannot be
/// done.
void confine_process();

} // namespace holdfast
