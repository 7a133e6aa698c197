#pragma once

#include <span>

#include "config/settings.hpp"
#include "messages/policy.hpp"

namespace holdfast {

/// Gives each agent those of `tools` that its profile and lists leave, in the order given. The members about
/// plugins are left for the caller.
policy make_policy(const settings& values, std::span<const tool_spec> tools);

} // namespace holdfast
