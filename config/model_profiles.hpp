#pragma once

#include "config/settings.hpp"

namespace holdfast {

/// Applies, in order: the built-in rules that match, the constraints of the API, and the config's `compat`.
model_profile resolve_profile(const resolved_model& target);

} // namespace holdfast
