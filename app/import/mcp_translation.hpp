#pragma once

#include "app/import/report.hpp"

namespace holdfast {

/// Makes each MCP server's transport explicit, and reports the servers that cannot work or need a login.
void translate_mcp_servers(json::object& config, import_report& report);

} // namespace holdfast
