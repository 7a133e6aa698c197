// OpenClaw has values that our settings lack. Each becomes its nearest safe equal, or an ignored key.
#pragma once

#include <string>
#include <vector>

#include "messages/json.hpp"

namespace holdfast {

struct ignored_key {
  std::string path;
  /// Null if the key belongs to something that will not run, and so cannot restrict anything.
  json::value value;
};

/// Rewrites `config` in place, and returns what it took out.
std::vector<ignored_key> translate_dialect(json::object& config);

/// The object at `keys`, or null.
json::object* object_at(json::object& root, std::initializer_list<std::string_view> keys);

} // namespace holdfast
