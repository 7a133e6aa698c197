#pragma once

#include "config/settings/mcp.hpp"

namespace holdfast {

/// Why a server cannot work with these settings, as a clause about the server.
std::optional<std::string> find_mcp_settings_error(const mcp_server_settings& server);

} // namespace holdfast
