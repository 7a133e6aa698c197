// Connects the plugin host to the tools, the models, the channels and the events. All of it is in place
// before recovery begins, since what recovery decides depends on which hooks and tools there are.
#include "actors/plugins/host.hpp"
#include "app/channels/hub.hpp"
#include "app/conversations/run_waiters.hpp"
#include "app/plugins/loader.hpp"
#include "app/providers/model_host.hpp"
#include "app/tools/tool_host.hpp"
#include "config/settings.hpp"

namespace holdfast {

namespace {

void await_run(gateway_context& gateway, gateway_ask<await_turn> asked) {
  gateway.get<run_waiters>().await(
      asked.command.run, std::nullopt, nullptr,
      [then = std::move(asked.then)](result<std::optional<run_ended>> end) {
        then(std::move(end).transform([](auto known) { return std::move(*known); }));
      });
}

tool::action tool_action(const plugin_host& host, bool look_first) {
  return [&host, look_first](const tool_call& call) {
    tool_use use{call.row(), call.claim(), look_first};
    call.on_stop([cancelled = use.cancelled] { cancelled.request(); });
    host.use_tool(std::move(use), [call](tool_report report) {
      std::visit(
          overloaded{[&](tool_progress& more) { call.progress(more.text); },
                     [&](tool_finished& outcome) { call.finish(std::move(outcome)); },
                     [&](tool_unknown& doubt) { call.unknown(std::move(doubt.reason)); }, [](auto&) {}},
          report);
    });
  };
}

void add_tools(const plugin_host& host, tool_host& tools) {
  const auto built_in = tools.catalog();
  for (const auto& plugin : host.manifests()) {
    std::vector<tool> offered;
    for (const auto& [spec, timeout] : plugin.tools) {
      if (std::ranges::any_of(
              *built_in, [&](const auto& own) { return own.name == spec.name || own.handler == spec.name; }))
        throw plugin_error(plugin.name, fmt::format("the tool \"{}\" is built in", spec.name));
      auto& one = offered.emplace_back(tool{.spec = spec, .run = tool_action(host, false)});
      if (spec.effect == effect_class::checkable) one.settle = tool_action(host, true);
    }
    tools.offer("plugin:" + plugin.name, std::move(offered));
  }
  tool_hooks hooks;
  if (host.has(hook_kind::before_tool_call)) hooks.before = std::bind_front(&plugin_host::guard, &host);
  if (host.has(hook_kind::after_tool_call)) hooks.after = std::bind_front(&plugin_host::review, &host);
  tools.set_hooks(std::move(hooks));
}

void add_channels(const plugin_host& host, gateway_context& gateway) {
  const auto config = gateway.config.get();
  for (std::size_t index = 0; index < host.manifests().size(); ++index) {
    const auto& plugin = host.manifests()[index];
    if (!plugin.channel) continue;
    const auto entry = config->plugins.entries.find(plugin.name);
    const auto access = (entry == config->plugins.entries.end() ? std::nullopt : entry->second.channel)
                            .value_or(channel_settings{});
    if (!access.enabled) continue;
    const auto added = gateway.get<channel_hub>().add(
        {plugin.name, "plugin", *plugin.channel, access,
         [&host, index](channel_request request) { host.serve_channel(index, std::move(request)); }});
    if (!added) throw plugin_error(plugin.name, added.error().message);
  }
}

json::value describe(const plugin_host& host) {
  json::array plugins;
  for (const auto& plugin : host.manifests()) {
    json::array adds;
    for (const auto hook : plugin.hooks) adds.emplace_back(name_of(hook));
    for (const auto& one : plugin.tools) adds.emplace_back("tool " + one.spec.name);
    for (const auto& [name, timeout] : plugin.providers) adds.emplace_back("provider " + name);
    if (plugin.channel) adds.emplace_back("channel");
    if (plugin.owned_prefix) adds.emplace_back("sessions " + *plugin.owned_prefix);
    if (plugin.has_service) adds.emplace_back("service");
    auto shown = to_json(host.status(plugins.size())).as_object();
    shown["name"] = plugin.name;
    shown["adds"] = std::move(adds);
    plugins.emplace_back(std::move(shown));
  }
  return plugins;
}

void connect(plugin_host& host, gateway_context& gateway) {
  add_tools(host, gateway.get<tool_host>());
  add_channels(host, gateway);
  gateway.on_policy.add([&host](policy& rules) { host.add_to(rules); });
  gateway.on_started.add([&host] { host.start(); });
  gateway.on_event.add([&host](const gateway_event& event) { host.publish(event); });
  gateway.on_health.add([&host](const gateway_health& health) { host.health_changed(health); });
  gateway.on_status.add([&host](json::object& status) { status["plugins"] = describe(host); });
  gateway.on_stopped.add([&host] { host.stop(); });
}

} // namespace

/// Throws `plugin_error`: a plugin may be a guard, so the gateway does not run without it.
void install_plugins(gateway_context& gateway) {
  const plugin_surroundings around{
      gateway.actors, gateway.rules, gateway.metrics,
      gateway.on_loop([&gateway](gateway_ask<await_turn> asked) { await_run(gateway, std::move(asked)); })};
  auto& host =
      gateway.keep<plugin_host>(around, find_plugins(gateway.config.get()->plugins, linked_plugins()));
  // Even without plugins: a stored turn or the settings may name one that is gone.
  gateway.outside.hooks = gateway.on_loop([&host](hook_request request) { host.serve(std::move(request)); });
  gateway.get<model_host>().ask_plugin = [&](model_question question, sink<result<model_answer>> then) {
    question.progress = gateway.on_loop(std::move(question.progress));
    host.ask_model(std::move(question), gateway.on_loop(std::move(then)));
  };
  gateway.methods.add<no_params>("plugins.status", scope::read, [&host](no_params, const method_call& call) {
    call.answer(json::object{{"plugins", describe(host)}});
  });
  if (!host.manifests().empty()) connect(host, gateway);
}

} // namespace holdfast
