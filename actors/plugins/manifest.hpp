// What a plugin declared at its first set-up. It holds none of the plugin's code, and never changes.
#pragma once

#include <bitset>
#include <map>
#include <span>
#include <stdexcept>

#include "messages/plugin.hpp"

namespace holdfast {

/// A plugin cannot be used. The message is for the operator.
struct plugin_error : std::runtime_error {
  plugin_error(std::string_view name, std::string_view why)
      : std::runtime_error(fmt::format("the plugin {} cannot be loaded: {}", name, why)) {}
};

BOOST_DEFINE_ENUM_CLASS(hook_kind, before_agent_reply, before_tool_call, after_tool_call)

struct declared_tool {
  tool_spec spec;
  duration timeout{};
};

struct plugin_manifest {
  std::string name;
  duration timeout{};
  std::vector<declared_tool> tools;
  std::vector<hook_kind> hooks;
  /// Their timeouts, by name.
  std::map<std::string, duration> providers;
  std::optional<channel_traits> channel;
  std::optional<std::string> owned_prefix;
  std::bitset<std::variant_size_v<gateway_event>> events;
  bool has_service{};

  bool has(hook_kind hook) const { return std::ranges::contains(hooks, hook); }
  const declared_tool* find_tool(std::string_view tool) const;
};

/// Throws `plugin_error` if something is missing, malformed or already taken by one of `others`.
plugin_manifest manifest_of(const plugin& declared, std::span<const plugin_manifest> others);

} // namespace holdfast
