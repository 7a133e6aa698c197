// Runs real plugins, under the real plugin host, inside the simulator.
#pragma once

#include <map>
#include <memory>

#include "messages/plugin.hpp"
#include "test/simulation/client.hpp"

namespace holdfast {

class plugin_host;

/// Add it after the model and the tools, whose requests it passes on. Each request to a plugin and each
/// answer is a crash point. A crash destroys the plugins' state, and the next boot runs their set-ups again.
class simulated_plugins : public world_part {
 public:
  explicit simulated_plugins(simulator& world);
  ~simulated_plugins() override;

  /// Both take effect at the next boot. A plugin's tools go to the default agent.
  void load(const std::string& name, std::function<void(plugin&)> set_up, json::object config = {});
  void unload(const std::string& name) { wanted_.erase(name); }

  /// Stands in for the gateway's side of the plugin's channel. Only while the world `is_up`.
  void send_to_channel(const std::string& name, channel_request request) const;
  /// Since the last boot.
  int restarts(const std::string& name) const;

  void connect(edge& outside) override;
  void booted() override;
  void going_down() override;
  void observe(const gateway_event& event) override;
  void health_changed(const gateway_health& health) override;

 private:
  struct wanted_plugin {
    std::function<void(plugin&)> set_up;
    json::object config;
  };

  void update_policy();
  std::size_t index_of(const std::string& name) const;
  bool prepares(const call_row& call) const;
  void serve_tool(tool_request request, const sink<tool_request>& others);
  void serve_model(model_request request, const sink<model_request>& others);
  void await_run(gateway_ask<await_turn> asked);

  simulator& world_;
  std::map<std::string, wanted_plugin> wanted_;
  std::unique_ptr<plugin_host> host_;
  std::set<std::string> tool_names_;
  /// Where the plugins' tools that are under way report to.
  std::map<call_id, sink<tool_report>> running_;
  std::multimap<run_id, sink<result<run_ended>>> awaited_;
};

} // namespace holdfast
