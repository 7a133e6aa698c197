// The actors behind the plugin host: the keeper, and one for each life of each plugin.
#pragma once

#include "actors/plugins/life.hpp"
#include "actors/plugins/requests.hpp"
#include "actors/plugins/supervision.hpp"

namespace holdfast {

struct kept_plugin {
  plugin_source source;
  plugin_manifest manifest;
  /// It has been set up.
  std::shared_ptr<plugin_life> first_life;
};

class plugin_actors {
 public:
  /// Spawns them, and opens the line.
  plugin_actors(plugin_surroundings around, std::vector<kept_plugin> plugins,
                std::shared_ptr<keeper_line> line);
  plugin_actors(const plugin_actors&) = delete;
  /// Cuts the line and ends them. A plugin that does not return within a second is left behind.
  ~plugin_actors();

  /// Safe on any thread.
  plugin_status status(std::size_t plugin) const;

  struct common;

 private:
  std::shared_ptr<common> common_;
};

} // namespace holdfast
