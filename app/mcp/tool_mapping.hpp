// Between an MCP server's terms and ours.
#pragma once

#include <string>
#include <vector>

#include "app/mcp/request_headers.hpp"
#include "config/settings/mcp.hpp"
#include "messages/tool.hpp"

namespace holdfast {

struct mcp_tool {
  /// The server's name for it.
  std::string name;
  tool_spec spec;
  std::vector<mcp_header_parameter> header_parameters;
};

/// `SERVER__TOOL`, as every provider accepts it. It depends on nothing else that the server lists, so a
/// stored call can never reach another tool.
std::string offered_name(const std::string& server, const std::string& tool);

/// The tools of a `tools/list` that the filter leaves.
std::vector<mcp_tool> map_tools(const std::string& server, const mcp_server_settings& config,
                                const json::array& listed);

/// Without the nulls that models write for optional arguments, unless the schema has a use for them.
json::object arguments_for(const tool_spec& tool, json::object arguments);

/// Puts the server's `instructions` in the first tool's description, so that only a model that is offered the
/// tools reads them.
void append_instructions(std::vector<mcp_tool>& tools, const std::string& server,
                         std::string_view instructions);

} // namespace holdfast
