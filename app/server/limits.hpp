// What clients may cost, each and all together. docs/limits.md states the same.
#pragma once

#include <cstddef>

#include "messages/time.hpp"

namespace holdfast::limits {

inline constexpr std::size_t connections = 4096;
inline constexpr std::size_t header_bytes = 32 * 1024;
inline constexpr std::size_t header_fields = 256;
inline constexpr std::size_t frame_bytes = 25 * 1024 * 1024;
inline constexpr std::size_t handshake_frame_bytes = 64 * 1024;
inline constexpr std::size_t request_id_bytes = 512;

/// As many may also come at once.
inline constexpr int requests_per_second = 50'000;

/// Past any of these three, a connection's next request is left unread until there is room.
inline constexpr std::size_t requests_in_flight = 16384;
inline constexpr std::size_t request_bytes_in_flight = 64 * 1024 * 1024;
inline constexpr std::size_t congested_bytes = 4 * 1024 * 1024;
/// Open requests may wait for ever, so after this long without room the next ones are read and refused.
inline constexpr duration wait_for_room = 2s;

/// Requests that are being read or served. Each connection has a little of its own, so that small requests
/// always get through. Those without the token share a separate amount, and so cannot crowd the others out.
inline constexpr std::size_t own_input_bytes = 64 * 1024;
inline constexpr std::size_t shared_input_bytes = 256 * 1024 * 1024;
inline constexpr std::size_t anonymous_input_bytes = 128 * 1024 * 1024;
/// What an open request costs beyond its text.
inline constexpr std::size_t request_overhead_bytes = 512;
/// For a frame that is larger than the connection's own bytes.
inline constexpr duration read_stall = 30s;

/// Past any of these three, a client has stopped reading and is dropped.
inline constexpr std::size_t unsent_bytes = 64 * 1024 * 1024;
inline constexpr std::size_t all_unsent_bytes = 256 * 1024 * 1024;
inline constexpr duration write_stall = 30s;

inline constexpr duration handshake_time = 10s;
inline constexpr duration keep_alive_time = 75s;
inline constexpr duration body_time = 120s;
inline constexpr duration tick_interval = 30s;

inline constexpr int wrong_tokens = 10;
inline constexpr duration wrong_token_window = 1min;
inline constexpr duration suspect_delay = 500ms;

} // namespace holdfast::limits
