// The endpoint presents each agent as a model.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"

namespace holdfast {

/// `not_found` if `model` names no agent.
result<agent_id> find_agent_for_model(std::string_view model, const settings& config);

/// Whether `model` is `openclaw`, with or without an agent id.
bool is_openclaw_model(std::string_view model);

std::vector<std::string> list_model_names(const settings& config);

} // namespace holdfast
