#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <string>

#include <fmt/format.h>

namespace holdfast {

/// A value that cannot be mixed up with another of the same representation. The default means "none".
template <class Tag, class Value>
struct strong {
  Value value{};

  explicit operator bool() const { return value != Value{}; }
  friend auto operator<=>(const strong&, const strong&) = default;
};

/// Serials share one counter per store: unique among all kinds, and rising across boots.
template <class Tag>
using serial = strong<Tag, std::int64_t>;

using boot_id = strong<struct boot_tag, std::int64_t>;
using agent_id = strong<struct agent_tag, std::string>;
/// `agent:<agent id>:<name>`.
using session_key = strong<struct session_tag, std::string>;
/// The sender's idempotency key, which names a turn on the wire.
using run_id = strong<struct run_tag, std::string>;

using turn_id = serial<struct turn_tag>;
using transcript_id = serial<struct transcript_tag>;
/// Our own name for one call to a model, tool or hook. It also names the call's approval.
using call_id = serial<struct call_tag>;
/// Has the number of the call that started the task.
using task_id = serial<struct task_tag>;
/// One run of one Code Mode script.
using script_id = serial<struct script_tag>;
using handoff_id = serial<struct handoff_tag>;
/// One life of one actor. The store refuses a write under an older lease than the row's.
using lease_id = serial<struct lease_tag>;

/// A serial's upper bits are the boot that issued it.
inline constexpr int serial_bits_per_boot = 36;

template <class Tag>
constexpr boot_id boot_of(serial<Tag> id) {
  return {id.value >> serial_bits_per_boot};
}

} // namespace holdfast

template <class Tag, class Value>
struct std::hash<holdfast::strong<Tag, Value>> {
  std::size_t operator()(const holdfast::strong<Tag, Value>& id) const {
    return std::hash<Value>{}(id.value);
  }
};

template <class Tag, class Value>
struct fmt::formatter<holdfast::strong<Tag, Value>> : fmt::formatter<Value> {
  auto format(const holdfast::strong<Tag, Value>& id, fmt::format_context& context) const {
    return fmt::formatter<Value>::format(id.value, context);
  }
};
