// What a gateway passes to the program that it executes in its own place.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "app/gateway/gateway.hpp"

namespace holdfast {

struct handover {
  gateway_seat seat;
  /// Where the program is installed.
  std::filesystem::path program;
  /// The config that was last served with.
  std::string config_text;
};

/// Nothing on a cold start. Call it before any thread starts, since it changes the environment.
std::optional<handover> receive_handover();

/// Returns only if neither `executable` nor the running program can be executed.
error execute_again(const handover& next, const std::filesystem::path& executable);

} // namespace holdfast
