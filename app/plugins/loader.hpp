// Finds the plugins that the settings ask for.
#pragma once

#include <filesystem>
#include <span>

#include "actors/plugins/life.hpp"
#include "config/settings/plugins.hpp"

namespace holdfast {

/// Those of an embedding host. It is filled before the gateway starts.
std::vector<linked_plugin>& linked_plugins();

/// In order of name. A linked plugin needs no entry. Throws `plugin_error`.
std::vector<plugin_source> find_plugins(const plugins_settings& wanted,
                                        std::span<const linked_plugin> linked);

/// Whether this program could load them. It runs no set-up.
result<done> check_plugins(const plugins_settings& wanted);

} // namespace holdfast
