#pragma once

#include <string>

#include "app/io/files.hpp"

namespace holdfast {

struct gateway_settings;

/// Makes `listener` a socket that listens where the settings say. One that already does is kept, so that
/// connections wait in its queue across a restart.
result<done> listen_as_configured(file_descriptor& listener, const gateway_settings& wanted);

struct local_address {
  /// `host:port`, as a client on this machine reaches it.
  std::string authority;
  int port{};
  bool loopback_only{};
};

local_address address_of(const file_descriptor& listener);

/// Where a gateway with these settings is reached from this machine.
std::string configured_authority(const gateway_settings& wanted);

} // namespace holdfast
