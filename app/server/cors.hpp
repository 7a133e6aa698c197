// Cross-origin access from browsers. The server rejects origins that are not allowed before it routes a
// request.
#pragma once

#include "app/gateway/routes.hpp"

namespace holdfast {

/// Enables CORS for `path`: each response under a path that has an OPTIONS route gets `make_cors_headers`.
route make_preflight_route(std::string path);

web_headers make_cors_headers(std::string_view allowed_origin);

} // namespace holdfast
