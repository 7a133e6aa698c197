#pragma once

#include "app/net/http_client.hpp"

namespace holdfast {

/// Blocks for at most 15 s, and follows no redirect. Any status counts as a response.
result<incoming_response> send_oauth_request(outgoing_request request);

} // namespace holdfast
