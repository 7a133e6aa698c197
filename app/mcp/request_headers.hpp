// The HTTP headers in which the stateless revision mirrors parts of a request's body.
#pragma once

#include "app/net/http_client.hpp"
#include "messages/json.hpp"

namespace holdfast {

/// A tool parameter with an `x-mcp-header` annotation.
struct mcp_header_parameter {
  std::string header_name;
  /// Property names, from the root of the arguments.
  std::vector<std::string> path;
};

/// `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name`. Empty for a message of a legacy revision.
std::vector<http_header> make_standard_mcp_headers(const json::value& message);

/// Fails if an annotation is invalid, in which case the tool must not be offered.
result<std::vector<mcp_header_parameter>> find_header_parameters(const json::object& input_schema);

std::vector<http_header> make_parameter_headers(const std::vector<mcp_header_parameter>& parameters,
                                                const json::value& arguments);

} // namespace holdfast
