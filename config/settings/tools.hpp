#pragma once

#include "config/settings/values.hpp"
#include "messages/policy.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(tool_profile, minimal, coding, messaging, full)
BOOST_DEFINE_ENUM_CLASS(exec_mode, deny, allowlist, ask, full)

// Members are optional where an agent's own `tools` can override the global ones.

struct exec_settings {
  /// Supersedes `security` and `ask`.
  std::optional<exec_mode> mode;
  std::optional<exec_security> security;
  std::optional<exec_ask> ask;
  std::optional<std::vector<std::string>> allowlist;
  std::optional<bounded<1>> timeout_seconds;
  /// How long a command may run before it goes on in the background.
  std::optional<bounded<0>> background_ms;
};
BOOST_DESCRIBE_STRUCT(exec_settings, (), (mode, security, ask, allowlist, timeout_seconds, background_ms))

/// Also written as `true` or `false`.
struct code_mode_settings {
  std::optional<bool> enabled;
  std::optional<bounded<1>> timeout_ms;
  std::optional<bounded<1024 * 1024, 2'000'000'000>> memory_limit_bytes;
  std::optional<bounded<1>> max_output_bytes;
};
BOOST_DESCRIBE_STRUCT(code_mode_settings, (), (enabled, timeout_ms, memory_limit_bytes, max_output_bytes))

struct script_limits {
  /// For one `exec` or `wait`, without the time spent waiting for tools.
  duration time = 10s;
  std::size_t memory_bytes = 256 * 1024 * 1024;
  /// A little under the most that a tool result may hold.
  std::size_t output_bytes = 60'000;
};

struct tools_settings {
  std::optional<tool_profile> profile;
  /// If not empty, nothing else is allowed.
  std::vector<std::string> allow;
  /// Adds to the profile.
  std::vector<std::string> also_allow;
  std::vector<std::string> deny;
  exec_settings exec;
  std::optional<code_mode_settings> code_mode;
};
BOOST_DESCRIBE_STRUCT(tools_settings, (), (profile, allow, also_allow, deny, exec, code_mode))

} // namespace holdfast
