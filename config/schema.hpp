// Between JSON and the settings' structs. schema.cpp is the one place that instantiates those templates.
#pragma once

#include <set>

#include "config/settings.hpp"
#include "config/variables.hpp"

namespace holdfast {

struct settings_reader : json_reader {
  state_paths paths;
  /// The strings that had references, by path.
  std::map<std::string, expansion> expansions;
  std::set<std::string> secrets;
};

/// Faults and unknown keys are left in `reader`.
settings decode_settings(settings_reader& reader, const json::value& from);

enum class secrecy { shown, hidden };

json::object encode_settings(const settings& values, secrecy secrets);

/// The keys under `channels` that name an adapter.
std::vector<std::string> channel_names();
std::set<std::string> enabled_channels(const settings& values);

} // namespace holdfast
