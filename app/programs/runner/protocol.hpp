// What a gateway and a runner agree on. They may be of different releases, for a runner outlives an update.
#pragma once

#include <cstddef>

namespace holdfast::runner {

/// The first byte of every packet and of the result file.
inline constexpr char version = '1';

// What a runner is started with. Its only argument, the spool folder's path, is for people who run `ps`.

/// Fields that each end in a NUL: the timeout in milliseconds or 0, an `input_mode`, the working folder, the
/// shell, the command, and then the environment.
inline constexpr int job_descriptor = 0;
/// The spool folder, already under `flock`. The lock is held for as long as the runner lives.
inline constexpr int folder_descriptor = 3;
/// Already listens on `control_socket`, so there is no moment at which a runner cannot be reached.
inline constexpr int control_descriptor = 4;

enum class input_mode : char { none = 'n', pipe = 'p', terminal = 't' };

// The spool folder.

inline constexpr const char* control_socket = "control";
/// On disk before the command starts.
inline constexpr const char* start_marker = "started";
/// The start and end of the output so far.
inline constexpr const char* output_file = "output";
/// `<version><ending><code>\n<output>`. It appears whole, once the command's last process has gone.
inline constexpr const char* result_file = "result";

enum class ending : char { exited = 'x', signalled = 'k', timed_out = 't', stopped = 's', not_started = 'n' };

// The control socket keeps packets apart. Each is `<version><packet><payload>`.

enum class packet : char {
  // To the runner.
  stop = 's',
  input = 'i',
  last_input = 'e',
  // From it.
  output = 'o',
  accepted = 'a',
  refused = 'r',
  /// The shell has exited with the code in the payload, and left processes that do not share its output.
  detached = 'd',
};

inline constexpr std::size_t max_payload_bytes = 64 * 1024;

} // namespace holdfast::runner
