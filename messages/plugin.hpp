// What a plugin is: a function that fills in a `plugin`. docs/plugins.md is the guide.
//
// The gateway runs each plugin as a typed actor, so the set-up, the handlers and the callbacks never run at
// the same time. After an exception or a missed deadline, the function is called again for a new actor. State
// therefore belongs in what the handlers capture, and not in globals.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/version.hpp>

#include "messages/channel.hpp"
#include "messages/log.hpp"
#include "messages/plugin_calls.hpp"

namespace holdfast {

/// Either returns the answer, or takes a `reply` as well and answers later, from any thread.
template <class Question>
class handler {
 public:
  using response = typename Question::response;

  handler() = default;

  template <std::invocable<const Question&, reply<response>> Later>
  handler(Later later) : answer_(std::move(later)) {}

  template <class Now>
    requires std::is_invocable_r_v<result<response>, Now&, const Question&>
  handler(Now now)
      : answer_([now = std::move(now)](const Question& question, const reply<response>& respond) mutable {
          respond(now(question));
        }) {}

  explicit operator bool() const { return static_cast<bool>(answer_); }
  void operator()(const Question& question, const reply<response>& respond) const {
    answer_(question, respond);
  }

 private:
  std::function<void(const Question&, const reply<response>&)> answer_;
};

/// A plugin's way to the gateway. It can be copied, and used on any thread.
class plugin_gateway {
 public:
  explicit plugin_gateway(sink<gateway_request> requests) : requests_(std::move(requests)) {}

  /// `then` runs in the plugin's actor, unless that has ended.
  template <class Command>
    requires boost::mp11::mp_contains<gateway_request, gateway_ask<Command>>::value
  void send(Command command, sink<result<typename Command::response>> then) const {
    requests_(gateway_ask<Command>{std::move(command), std::move(then)});
  }

 private:
  sink<gateway_request> requests_;
};

struct plugin_tool {
  std::string name;
  std::string description;
  /// A JSON Schema.
  json::object parameters{{"type", "object"}};
  effect_class effect = effect_class::opaque;
  /// Runs after the step's earlier calls and before its later ones.
  bool ordered{};
  bool owner_only{};
  duration timeout = 60s;
  handler<tool_use> run;
};

/// Serves the provider of this name in `models.providers`, whose `api` is "plugin".
struct plugin_provider {
  std::string name;
  duration timeout = 10min;
  handler<model_question> answer;
};

/// A chat channel that has the plugin's name.
struct plugin_channel {
  channel_traits traits;
  sink<channel_request> serve;
};

struct session_owner {
  /// Such as "agent:main:ticket-".
  std::string key_prefix;
  handler<interrupted_turn> recover;
};

/// Work that nobody asked for, such as polling. It does not start while the breaker is open, and stops when a
/// drain begins.
struct side_service {
  std::function<void()> start;
  std::function<void()> stop;
};

struct event_subscription {
  /// Of an alternative of `gateway_event`.
  std::size_t index{};
  std::function<void(const gateway_event&)> take;
};

/// It lives as long as its handlers, which may refer to it. Only the set-up may change it.
struct plugin {
  const std::string name;
  /// `plugins.entries.NAME.config`.
  const json::object config;
  const plugin_gateway gateway;
  /// For each hook, event, callback and channel request.
  duration timeout = 10s;

  std::vector<plugin_tool> tools;
  handler<incoming_turn> before_agent_reply;
  handler<pending_tool_call> before_tool_call;
  handler<finished_tool_call> after_tool_call;
  std::vector<plugin_provider> providers;
  std::optional<plugin_channel> channel;
  std::optional<session_owner> owner;
  side_service service;
  std::vector<event_subscription> subscriptions;

  template <class Event>
    requires boost::mp11::mp_contains<gateway_event, Event>::value
  void subscribe(std::function<void(const std::type_identity_t<Event>&)> take) {
    subscriptions.push_back(
        {boost::mp11::mp_find<gateway_event, Event>::value,
         [take = std::move(take)](const gateway_event& event) { take(std::get<Event>(event)); }});
  }

  log_scope log() const { return {name, {}, {}}; }
};

/// A plugin that is part of the program.
struct linked_plugin {
  std::string name;
  std::function<void(plugin&)> set_up;
};

/// All that the gateway reads of a shared object before it trusts it with a C++ type.
struct plugin_abi {
  /// Rises with every release that changes a type which a plugin and the gateway exchange.
  std::uint32_t version;
  /// Differs if a compiler option or a library lays those types out in another way.
  std::uint32_t layout;
};

inline constexpr plugin_abi current_plugin_abi{
    3, [] {
      std::uint32_t layout = BOOST_VERSION / 100;
      for (const auto size : {sizeof(plugin), sizeof(plugin_tool), sizeof(tool_use), sizeof(model_question),
                              sizeof(turn_row), sizeof(entry), sizeof(tool_spec), sizeof(gateway_event),
                              sizeof(gateway_request), sizeof(channel_request), sizeof(channel_report)})
        layout = layout * 31 + static_cast<std::uint32_t>(size);
      return layout;
    }()};

} // namespace holdfast

/// Makes a shared object a plugin. `set_up` is a `void(holdfast::plugin&)`.
#define HOLDFAST_PLUGIN(set_up)                                                                        \
  extern "C" [[gnu::visibility("default")]] const holdfast::plugin_abi holdfast_plugin_abi =           \
      holdfast::current_plugin_abi;                                                                    \
  extern "C" [[gnu::visibility("default")]] void holdfast_plugin_set_up(holdfast::plugin& set_me_up) { \
    (set_up)(set_me_up);                                                                               \
  }
