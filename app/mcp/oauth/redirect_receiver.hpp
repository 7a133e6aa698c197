// Receives the authorization response: from the browser on a loopback port, or pasted on standard input.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "app/mcp/oauth/authorization.hpp"

namespace holdfast {

class oauth_redirect_receiver {
 public:
  /// Returns the redirect URL. An empty `configured_url` takes a free port. With an https URL nothing
  /// listens, so the response must be pasted.
  result<std::string> listen(const std::string& configured_url);

  /// Blocks, and returns the query of the redirect. A request with another `state` gets HTTP 400.
  result<form_fields> wait_for_response(const authorization_request& request, duration timeout);

 private:
  boost::asio::io_context io_;
  boost::asio::ip::tcp::acceptor acceptor_{io_};
};

} // namespace holdfast
