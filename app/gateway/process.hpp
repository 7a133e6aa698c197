#pragma once

#include <vector>

#include "app/gateway/context.hpp"

namespace holdfast {

/// Runs a gateway as this whole process: with its signals, its log and its limits. A restart executes the
/// program again with the same arguments. It returns after a stop for good, or with `invalid` for a bad
/// config.
result<done> run_gateway_process(const state_paths& paths,
                                 std::vector<feature> features = built_in_features());

} // namespace holdfast
