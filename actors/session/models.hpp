#pragma once

#include "messages/policy.hpp"

namespace holdfast {

/// The context window of the model `provider/id`. Nothing if no configured provider has that model.
std::optional<std::int64_t> window_of(const policy& config, const std::string& model);

} // namespace holdfast
