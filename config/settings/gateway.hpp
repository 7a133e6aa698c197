#pragma once

#include "config/settings/values.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(bind_mode, loopback, lan, custom)
BOOST_DEFINE_ENUM_CLASS(auth_mode, token)

struct auth_settings {
  auth_mode mode = auth_mode::token;
  /// From the config, or else HOLDFAST_GATEWAY_TOKEN. If empty, the token file holds it.
  secret token;
};
BOOST_DESCRIBE_STRUCT(auth_settings, (), (mode, token))

struct control_ui_settings {
  bool enabled = true;
  std::vector<std::string> allowed_origins;
};
BOOST_DESCRIBE_STRUCT(control_ui_settings, (), (enabled, allowed_origins))

struct endpoint_settings {
  switch_setting chat_completions;
};
BOOST_DESCRIBE_STRUCT(endpoint_settings, (), (chat_completions))

struct http_settings {
  endpoint_settings endpoints;
};
BOOST_DESCRIBE_STRUCT(http_settings, (), (endpoints))

struct gateway_settings {
  /// Zero takes any free port.
  bounded<0, 65535> port{18789};
  bind_mode bind = bind_mode::loopback;
  std::string custom_bind_host;
  auth_settings auth;
  control_ui_settings control_ui;
  http_settings http;
};
BOOST_DESCRIBE_STRUCT(gateway_settings, (), (port, bind, custom_bind_host, auth, control_ui, http))

} // namespace holdfast
