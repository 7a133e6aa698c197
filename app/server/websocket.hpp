#pragma once

#include <memory>

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include "app/server/peer_socket.hpp"
#include "app/server/server_state.hpp"

namespace holdfast {

/// Answers an upgrade request, and serves the protocol until the connection ends.
void serve_websocket(server_state& server, std::shared_ptr<peer_socket> peer,
                     const boost::beast::http::request<boost::beast::http::string_body>& upgrade);

} // namespace holdfast
