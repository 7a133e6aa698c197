#include "app/channels/access.hpp"

#include <algorithm>

#include "app/net/url.hpp"
#include "messages/session_key.hpp"

namespace holdfast {

namespace {

using id_list = std::vector<id_setting>;
using group_map = std::map<std::string, group_settings>;

constexpr std::string_view sender_part = ":sender:";

/// An entry may be written with the channel's name before it, as in `telegram:123`.
std::string_view bare_id(std::string_view entry, const std::string& channel) {
  for (const auto& prefix : {channel + ':', std::string{channel == "telegram" ? "tg:" : "user:"}})
    if (entry.starts_with(prefix)) entry.remove_prefix(prefix.size());
  return entry;
}

bool is_listed(const id_list& list, const std::string& channel, const std::string& sender) {
  return std::ranges::any_of(
      list, [&](const auto& entry) { return entry.value == "*" || bare_id(entry.value, channel) == sender; });
}

const group_settings* entry_for(const group_map& groups, const std::string& id) {
  auto found = groups.find(id);
  if (found == groups.end()) found = groups.find("*");
  return found == groups.end() ? nullptr : &found->second;
}

/// The settings of a group, with each level's laid over those of the level above.
struct room_rules {
  bool enabled = true;
  group_access policy{};
  bool require_mention{};
  const id_list* senders{};

  void overlay(const group_settings& level) {
    enabled = enabled && level.enabled;
    policy = level.group_policy.value_or(policy);
    require_mention = level.require_mention.value_or(require_mention);
    if (level.group_policy == group_access::open) senders = nullptr;
    if (!level.allow_from.empty()) senders = &level.allow_from;
    if (!level.users.empty()) senders = &level.users;
  }
};

bool group_admits(const channel_registration& channel, const inbound_message& message) {
  const auto& access = channel.settings;
  if (access.group_policy == group_access::disabled) return false;
  room_rules rules{.policy = access.group_policy, .require_mention = access.require_mention};
  // Anyone can be added to a Telegram group, so there `allowFrom` stands in for a missing list.
  if (channel.name == "telegram" && rules.policy == group_access::allowlist && !access.allow_from.empty())
    rules.senders = &access.allow_from;
  if (!access.group_allow_from.empty()) rules.senders = &access.group_allow_from;

  const auto& groups = !access.guilds.empty()     ? access.guilds
                       : !access.channels.empty() ? access.channels
                                                  : access.groups;
  const auto* group = entry_for(groups, message.group.front());
  const bool lists_groups = channel.name == "telegram" && !groups.empty();
  if (!group && (rules.policy == group_access::allowlist || lists_groups)) return false;
  if (const auto all = groups.find("*"); all != groups.end() && &all->second != group) {
    rules.overlay(all->second);
    rules.enabled = true;
  }
  if (group) rules.overlay(*group);
  if (group && message.group.size() > 1) {
    const auto* room = entry_for(group->channels.empty() ? group->topics : group->channels, message.group[1]);
    if (!room && !group->channels.empty()) return false;
    if (room) rules.overlay(*room);
  }
  return rules.enabled && rules.policy != group_access::disabled &&
         (!rules.senders || is_listed(*rules.senders, channel.name, message.sender)) &&
         (message.mentioned || !rules.require_mention);
}

std::string direct_name(const channel_registration& channel, direct_scope scope, const std::string& peer) {
  switch (scope) {
    case direct_scope::main:
      return "main";
    case direct_scope::per_peer:
      return "direct:" + peer;
    case direct_scope::per_channel_peer:
      return fmt::format("{}:direct:{}", channel.name, peer);
    case direct_scope::per_account_channel_peer:
      return fmt::format("{}:default:direct:{}", channel.name, peer);
  }
  std::abort();
}

} // namespace

access_verdict judge_access(const channel_registration& channel, const pairing_book& pairings,
                            const inbound_message& message) {
  using enum access_verdict;
  if (!message.group.empty()) return group_admits(channel, message) ? admit : ignore;
  const auto policy = channel.settings.dm_policy;
  if (policy == direct_policy::disabled) return ignore;
  if (is_listed(channel.settings.allow_from, channel.name, message.sender)) return admit;
  if (policy != direct_policy::pairing) return ignore;
  return pairings.stage_of(message.sender) > pairing_stage::requested ? admit : offer_pairing;
}

std::optional<std::vector<std::string>> configured_owners(const channel_registration& channel,
                                                          const settings& config) {
  const auto& named = config.commands.owner_allow_from;
  std::vector<std::string> owners;
  for (const auto& entry : named.empty() ? channel.settings.allow_from : named) {
    // Another channel's entry must not be taken for an id here, where a sender's id may hold a colon.
    const auto id = bare_id(entry.value, channel.name);
    const bool is_ours = named.empty() || id != entry.value || !id.contains(':');
    if (is_ours && id != "*") owners.emplace_back(id);
  }
  if (!named.empty()) return owners;
  if (owners.empty()) return std::nullopt;
  // Of several people who may chat, none can be told to be the owner.
  if (owners.size() > 1) owners.clear();
  return owners;
}

bool is_owner(const channel_registration& channel, const settings& config, const pairing_book& pairings,
              const std::string& sender) {
  if (const auto owners = configured_owners(channel, config)) return std::ranges::count(*owners, sender) > 0;
  return pairings.stage_of(sender) == pairing_stage::owner;
}

result<session_key> session_for(const channel_registration& channel, const settings& config,
                                const inbound_message& message) {
  // Encoded, an id cannot pass for two parts of a key, and so for someone else's key.
  const auto sender = percent_encoded(message.sender);
  const auto sharing = config.session.group_scope;
  std::string name;
  if (message.group.empty())
    name = direct_name(channel, config.session.dm_scope, sender);
  else if (sharing == group_sharing::main)
    name = "main";
  else
    name = fmt::format("{}:{}:{}", channel.name, channel.traits.group_word,
                       percent_encoded(message.conversation));
  if (!message.thread.empty() && name != "main")
    name += fmt::format(":{}:{}", channel.traits.thread_word, percent_encoded(message.thread));
  if (!message.group.empty() && sharing == group_sharing::per_sender) name.append(sender_part).append(sender);
  return parse_session_key(fmt::format("agent:{}:{}", config.default_agent, name), config.default_agent);
}

bool in_same_room(const session_key& one, const session_key& other) {
  const auto end = one.value.rfind(sender_part);
  return end != std::string::npos && other.value.rfind(sender_part) == end &&
         one.value.compare(0, end, other.value, 0, end) == 0;
}

} // namespace holdfast
