#include "app/mcp/oauth/blocking_http.hpp"

#include "app/mcp/oauth/urls.hpp"

namespace holdfast {

result<incoming_response> send_oauth_request(outgoing_request request) {
  request.total_timeout = 15s;
  request.max_response_bytes = 1024 * 1024;
  request.at_most_once = true;
  const auto origin = get_url_origin(request.url);
  boost::asio::io_context io;
  http_client http{io};
  http_outcome outcome;
  http.send(std::move(request), [&](http_outcome received) {
    outcome = std::move(received);
    io.stop();
  });
  io.run();
  if (outcome) return std::move(*outcome);
  return failure(error_code::unavailable,
                 fmt::format("the request to {} failed: {}", origin, outcome.error().message));
}

} // namespace holdfast
