#pragma once

#include "config/settings/model_profile.hpp"

namespace holdfast {

struct adapted_schema {
  json::object schema;
  /// Optional parameters whose names the profile forbids.
  std::vector<std::string> omitted_parameters;
};

/// The schema that the model is shown. It may allow more than `schema`, against which calls are still
/// checked. Fails if a required parameter has a name that the profile forbids.
result<adapted_schema> adapt_tool_schema(const json::object& schema, const model_profile& profile);

} // namespace holdfast
