#pragma once

#include "messages/json.hpp"

namespace holdfast {

/// What a `$ref` points to inside `root`, or null.
const json::value* resolve_schema_reference(const json::value& root, const json::value& reference);

/// Parses a call's arguments and checks them against `schema`. Where the schema allows no string, a string
/// that holds JSON of an allowed type is replaced by that value.
result<json::value> parse_arguments(const json::object& schema, std::string_view text);

} // namespace holdfast
