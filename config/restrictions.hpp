// A key that we do not act on is only worth a warning, unless someone relies on it to keep a door shut.
#pragma once

#include <string>
#include <vector>

#include "messages/json.hpp"

namespace holdfast {

/// The paths, at or below the ignored key at `path`, whose values would have restricted something that we do.
std::vector<std::string> restrictions_in(const std::string& path, const json::value& value);

} // namespace holdfast
