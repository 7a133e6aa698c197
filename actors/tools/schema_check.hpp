#pragma once

#include "messages/json.hpp"

namespace holdfast {

/// Checks a tool's arguments against its JSON Schema. The error tells the model what to mend.
result<done> check_arguments(const json::object& schema, const json::value& arguments);

} // namespace holdfast
