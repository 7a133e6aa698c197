#pragma once

#include "app/mcp/transport.hpp"

namespace holdfast {

/// What an HTTP outcome without a JSON-RPC response says about its request.
mcp_failure classify_http_failure(const http_outcome& outcome, const mcp_server_settings& server,
                                  bool has_session);

} // namespace holdfast
