#pragma once

#include "config/settings/channels.hpp"

namespace holdfast {

struct plugin_entry {
  bool enabled = true;
  /// The shared object, unless the plugin is linked in.
  std::optional<path_setting> path;
  /// The plugin's own settings.
  json::object config;
  /// Who may write to the channel that the plugin adds.
  std::optional<channel_settings> channel;
};
BOOST_DESCRIBE_STRUCT(plugin_entry, (), (enabled, path, config, channel))

struct plugins_settings {
  bool enabled = true;
  std::map<std::string, plugin_entry> entries;
};
BOOST_DESCRIBE_STRUCT(plugins_settings, (), (enabled, entries))

} // namespace holdfast
