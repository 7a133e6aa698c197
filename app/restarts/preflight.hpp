#pragma once

#include <optional>
#include <string>

#include "app/gateway/context.hpp"

namespace holdfast {

/// Finds out whether a restart would come back with what is on disk now. `then` runs on the Asio thread, and
/// gets the new program's version if the restart would be an update.
void check_restart(gateway_context& gateway, sink<result<std::optional<std::string>>> then);

} // namespace holdfast
