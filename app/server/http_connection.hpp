#pragma once

#include <memory>

#include "app/server/peer_socket.hpp"
#include "app/server/server_state.hpp"

namespace holdfast {

/// Serves requests until the connection ends, or becomes a WebSocket.
void serve_http(server_state& server, std::shared_ptr<peer_socket> peer);

std::string content_length_of(const web_response& response);

/// A response's bytes up to its body. `framing` is the header that says where the body ends.
std::string response_head(const web_response& response, std::string_view framing, bool keep_alive);

} // namespace holdfast
