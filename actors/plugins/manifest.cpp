#include "actors/plugins/manifest.hpp"

#include <algorithm>

namespace holdfast {

namespace {

constexpr duration longest_timeout = 24h;
/// The splitter needs room for text beside its markup.
constexpr std::size_t shortest_message = 100;

/// What every model provider takes as a tool's name.
bool is_plain_name(std::string_view name) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return !name.empty() && name.size() <= 64 && name.find_first_not_of(letters) == std::string_view::npos;
}

class manifest_reader {
 public:
  manifest_reader(const plugin& declared, std::span<const plugin_manifest> others)
      : declared_(declared), others_(others) {}

  plugin_manifest read() {
    made_.name = checked_name("its name", declared_.name);
    made_.timeout = checked_timeout("its hooks", declared_.timeout);
    require_free("its name", [&](const auto& other) { return &other != &made_ && other.name == made_.name; });
    for (const auto& tool : declared_.tools) add(tool);
    for (const auto& provider : declared_.providers) add(provider);
    if (declared_.owner) add(*declared_.owner);
    if (declared_.channel) {
      require(static_cast<bool>(declared_.channel->serve), "its channel has no handler");
      require(declared_.channel->traits.max_length >= shortest_message,
              fmt::format("its channel's max_length must be at least {}", shortest_message));
      made_.channel = declared_.channel->traits;
    }
    if (declared_.before_agent_reply) made_.hooks.push_back(hook_kind::before_agent_reply);
    if (declared_.before_tool_call) made_.hooks.push_back(hook_kind::before_tool_call);
    if (declared_.after_tool_call) made_.hooks.push_back(hook_kind::after_tool_call);
    for (const auto& subscription : declared_.subscriptions) made_.events.set(subscription.index);
    made_.has_service = static_cast<bool>(declared_.service.start);
    return std::move(made_);
  }

 private:
  void require(bool holds, std::string_view otherwise) const {
    if (!holds) throw plugin_error(declared_.name, otherwise);
  }

  template <class Takes>
  void require_free(std::string_view what, Takes takes) const {
    require(!takes(made_), fmt::format("it adds {} twice", what));
    for (const auto& other : others_)
      require(!takes(other), fmt::format("{} is taken by the plugin {}", what, other.name));
  }

  std::string checked_name(std::string_view what, std::string name) const {
    require(is_plain_name(name), fmt::format("{} must be 1 to 64 letters, digits, _ or -", what));
    return name;
  }

  duration checked_timeout(std::string_view what, duration timeout) const {
    require(timeout > 0ms && timeout <= longest_timeout,
            fmt::format("the timeout of {} must be from 1 ms to 24 hours", what));
    return timeout;
  }

  void add(const plugin_tool& tool) {
    const auto what = fmt::format("the tool \"{}\"", tool.name);
    require(static_cast<bool>(tool.run), what + " has no handler");
    const auto* type = tool.parameters.if_contains("type");
    require(type && *type == "object", what + R"( needs parameters with "type": "object")");
    require_free(what, [&](const auto& other) { return other.find_tool(tool.name) != nullptr; });
    made_.tools.push_back({tool_spec{.name = checked_name("the name of " + what, tool.name),
                                     .description = tool.description,
                                     .parameters = tool.parameters,
                                     .effect = tool.effect,
                                     .ordered = tool.ordered,
                                     .owner_only = tool.owner_only},
                           checked_timeout(what, tool.timeout)});
  }

  void add(const plugin_provider& provider) {
    const auto what = fmt::format("the provider \"{}\"", provider.name);
    require(static_cast<bool>(provider.answer), what + " has no handler");
    require_free(what, [&](const auto& other) { return other.providers.contains(provider.name); });
    made_.providers.emplace(checked_name("the name of " + what, provider.name),
                            checked_timeout(what, provider.timeout));
  }

  void add(const session_owner& owner) {
    const auto& prefix = owner.key_prefix;
    const auto what = fmt::format("the session prefix \"{}\"", prefix);
    require(static_cast<bool>(owner.recover), what + " has no handler");
    require(prefix.starts_with("agent:"), what + R"( must start with "agent:", as every session key does)");
    require_free(what, [&](const auto& other) {
      return other.owned_prefix &&
             (other.owned_prefix->starts_with(prefix) || prefix.starts_with(*other.owned_prefix));
    });
    made_.owned_prefix = prefix;
  }

  const plugin& declared_;
  std::span<const plugin_manifest> others_;
  plugin_manifest made_;
};

} // namespace

const declared_tool* plugin_manifest::find_tool(std::string_view tool) const {
  const auto found = std::ranges::find_if(tools, [&](const auto& one) { return one.spec.name == tool; });
  return found == tools.end() ? nullptr : &*found;
}

plugin_manifest manifest_of(const plugin& declared, std::span<const plugin_manifest> others) {
  return manifest_reader{declared, others}.read();
}

} // namespace holdfast
