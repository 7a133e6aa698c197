// Detects whether a server implements the stateless revision or a legacy one.
#pragma once

#include "app/mcp/connection.hpp"

namespace holdfast {

/// The first request. If the server rejects it, the other one follows.
enum class mcp_opening { discover, initialize };

/// Sets the protocol version of `connection`. `then` gets an object with `protocolVersion`, `capabilities`
/// and any `instructions`. It does not run once the connection is retired.
void negotiate_mcp_version(boost::asio::io_context& io, mcp_connection& connection,
                           const mcp_server_settings& server, mcp_opening opening,
                           mcp_connection::handler then);

} // namespace holdfast
