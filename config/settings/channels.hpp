#pragma once

#include "config/settings/values.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(direct_policy, pairing, allowlist, open, disabled)
BOOST_DEFINE_ENUM_CLASS(group_access, allowlist, open, disabled)

/// A group, a server or a room. What is unset is taken from the level above.
struct group_settings {
  bool enabled = true;
  std::optional<bool> require_mention;
  std::optional<group_access> group_policy;
  /// Who may speak there. Telegram's config has the first name, Discord's and Slack's the second.
  std::vector<id_setting> allow_from;
  std::vector<id_setting> users;
  /// A Discord server's channels. Once any is listed, the others are shut out.
  std::map<std::string, group_settings> channels;
  /// A Telegram forum's topics.
  std::map<std::string, group_settings> topics;
};
BOOST_DESCRIBE_STRUCT(group_settings, (),
                      (enabled, require_mention, group_policy, allow_from, users, channels, topics))

/// One struct for every channel; each adapter reads the members that its provider has.
struct channel_settings {
  bool enabled = true;
  /// Once loaded, `bot_token` is set from `token`, `token_file` or the environment if it was not written.
  holdfast::secret bot_token;
  holdfast::secret app_token;
  holdfast::secret token;
  std::optional<path_setting> token_file;
  url_setting api_root;
  /// The webhook's signing secret, and where its replies go.
  holdfast::secret secret;
  url_setting url;
  std::optional<bounded<400, 1'000'000>> text_chunk_limit;

  direct_policy dm_policy = direct_policy::pairing;
  std::vector<id_setting> allow_from;
  group_access group_policy = group_access::allowlist;
  std::vector<id_setting> group_allow_from;
  bool require_mention = true;
  /// By id, or "*". Discord's config calls them guilds, and Slack's channels.
  std::map<std::string, group_settings> groups;
  std::map<std::string, group_settings> guilds;
  std::map<std::string, group_settings> channels;
};
BOOST_DESCRIBE_STRUCT(channel_settings, (),
                      (enabled, bot_token, app_token, token, token_file, api_root, secret, url,
                       text_chunk_limit, dm_policy, allow_from, group_policy, group_allow_from,
                       require_mention, groups, guilds, channels))

struct commands_settings {
  /// As `telegram:123456`.
  std::vector<id_setting> owner_allow_from;
};
BOOST_DESCRIBE_STRUCT(commands_settings, (), (owner_allow_from))

/// Each member is an optional of a struct that has `enabled`.
struct channels_settings {
  std::optional<channel_settings> telegram;
  std::optional<channel_settings> discord;
  std::optional<channel_settings> slack;
  std::optional<channel_settings> webhook;
};
BOOST_DESCRIBE_STRUCT(channels_settings, (), (telegram, discord, slack, webhook))

} // namespace holdfast
