#include "app/channels/access.hpp"

#include <gmock/gmock.h>

#include "app/channels/adapters/telegram_updates.hpp"
#include "test/unit/config/loading.hpp"

namespace holdfast {
namespace {

using enum access_verdict;
using testing::HasSubstr;

struct configured {
  configured(const std::string& name, const std::string& channel_keys, const std::string& other_keys = "")
      : config(load(fmt::format("{{channels: {{{}: {{{}}}}}, {}}}", name, channel_keys, other_keys)).values),
        channel{.name = name,
                .settings =
                    config.channels.telegram.value_or(config.channels.discord.value_or(channel_settings{}))} {
  }

  access_verdict direct(const std::string& sender) const {
    return judge_access(channel, pairings, {.sender = sender});
  }
  bool admits(std::vector<std::string> group, const std::string& sender = "1", bool mentioned = true) const {
    return judge_access(channel, pairings,
                        {.sender = sender, .group = std::move(group), .mentioned = mentioned}) == admit;
  }
  bool owner(const std::string& sender) const { return is_owner(channel, config, pairings, sender); }
  std::string session(const inbound_message& message) const {
    return session_for(channel, config, message).value().value;
  }

  settings config;
  channel_registration channel;
  pairing_book pairings;
};

TEST(channel_access, direct_messages_follow_the_policy) {
  configured usual{"telegram", "allowFrom: [1, 'tg:2', 'telegram:3']"};
  usual.pairings.remember({.sender = "4", .stage = pairing_stage::approved});
  usual.pairings.remember({.sender = "5"});
  for (const auto* sender : {"1", "2", "3", "4"}) EXPECT_EQ(usual.direct(sender), admit);
  EXPECT_EQ(usual.direct("5"), offer_pairing);
  EXPECT_EQ(configured("telegram", "dmPolicy: 'allowlist', allowFrom: [1]").direct("2"), ignore);
  EXPECT_EQ(configured("telegram", "dmPolicy: 'open'").direct("2"), ignore);
  EXPECT_EQ(configured("telegram", "dmPolicy: 'open', allowFrom: ['*']").direct("2"), admit);
  EXPECT_EQ(configured("telegram", "dmPolicy: 'disabled', allowFrom: [1]").direct("1"), ignore);
}

TEST(channel_access, groups_need_a_listing_a_sender_and_a_mention) {
  EXPECT_FALSE(configured("telegram", "allowFrom: [1]").admits({"-5"}));
  EXPECT_FALSE(configured("telegram", "groupPolicy: 'disabled', groups: {'*': {}}").admits({"-5"}));
  EXPECT_TRUE(configured("telegram", "groupPolicy: 'open', allowFrom: [2]").admits({"-5"}));
  const configured bot{"telegram", R"(allowFrom: [1], groups: {
    '-5': {topics: {'7': {enabled: false}, '8': {requireMention: false}}}, '-6': {groupPolicy: 'open'}})"};
  EXPECT_TRUE(bot.admits({"-5", "1"}));
  EXPECT_FALSE(bot.admits({"-5", "1"}, "1", false));
  EXPECT_FALSE(bot.admits({"-5", "1"}, "2"));
  EXPECT_FALSE(bot.admits({"-5", "7"}));
  EXPECT_TRUE(bot.admits({"-5", "8"}, "1", false));
  EXPECT_TRUE(bot.admits({"-6", "1"}, "2"));
  EXPECT_FALSE(bot.admits({"-7", "1"}));
}

TEST(channel_access, a_servers_listed_channels_shut_the_others_out) {
  const configured bot{"discord", "guilds: {'5': {users: ['1'], channels: {'6': {}, '7': {users: ['*']}}}}"};
  EXPECT_TRUE(bot.admits({"5", "6"}));
  EXPECT_FALSE(bot.admits({"5", "6"}, "2"));
  EXPECT_TRUE(bot.admits({"5", "7"}, "2"));
  EXPECT_FALSE(bot.admits({"5", "8"}));
  EXPECT_THAT(fault_of("{channels: {discord: {guilds: {'5': {channels: {general: {enabled: false}}}}}}}"),
              HasSubstr("must be an id"));
}

TEST(channel_access, the_owner_is_named_or_is_the_only_one_allowed) {
  EXPECT_TRUE(configured("telegram", "allowFrom: [1, '*']").owner("1"));
  EXPECT_FALSE(configured("telegram", "allowFrom: ['*']").owner("*"));
  EXPECT_FALSE(configured("telegram", "allowFrom: [1, 2]").owner("1"));
  configured named{"telegram", "allowFrom: [1]",
                   "commands: {ownerAllowFrom: ['telegram:2', 'discord:3', '*']}"};
  named.pairings.remember({.sender = "4", .stage = pairing_stage::owner});
  EXPECT_TRUE(named.owner("2"));
  for (const auto* sender : {"1", "3", "discord:3", "4"}) EXPECT_FALSE(named.owner(sender)) << sender;
}

TEST(channel_sessions, two_people_share_one_only_if_the_config_says_so) {
  const inbound_message in_group{.conversation = "-5", .thread = "7", .sender = "1", .group = {"-5"}};
  const configured usual{"telegram", ""};
  EXPECT_EQ(usual.session({.sender = "1"}), "agent:main:telegram:direct:1");
  EXPECT_NE(usual.session({.sender = "1:thread:7"}), usual.session({.thread = "7", .sender = "1"}));
  EXPECT_EQ(usual.session(in_group), "agent:main:telegram:group:-5:thread:7:sender:1");
  const configured shared{"telegram", "", "session: {dmScope: 'main', groupScope: 'per-group'}"};
  EXPECT_EQ(shared.session({.sender = "1"}), "agent:main:main");
  EXPECT_EQ(shared.session(in_group), "agent:main:telegram:group:-5:thread:7");
}

TEST(pairing, a_stranger_gets_one_code_an_hour_and_strangers_are_bounded) {
  pairing_book book;
  const wall_time now{1000h};
  const auto offer = [&](std::size_t sender, duration later) {
    return book.offer("chat", {.sender = std::to_string(sender)}, now + later);
  };
  for (std::size_t sender = 0; sender < max_pairing_requests; ++sender) {
    EXPECT_THAT(offer(sender, 0s).value().code, testing::MatchesRegex("[2-9A-HJ-NP-Z]{8}"));
    EXPECT_FALSE(offer(sender, 59min));
  }
  EXPECT_FALSE(offer(max_pairing_requests, 0s));
  EXPECT_EQ(offer(0, 1h).value().changes.size(), max_pairing_requests + 1);
}

TEST(telegram_updates, a_command_or_mention_counts_only_if_it_is_for_this_bot) {
  const auto read = [](const char* text) {
    const auto message = read_telegram_update({{"message", {{"text", text}}}}, {"9", "Our_Bot"});
    return message ? fmt::format("{} {}", message->mentioned, message->text) : "nothing";
  };
  EXPECT_EQ(read("/model@our_bot a/b"), "true /model a/b");
  EXPECT_EQ(read("/stop@other_bot"), "nothing");
  EXPECT_EQ(read("/srv/@types is empty"), "false /srv/@types is empty");
  EXPECT_EQ(read("@Our_Bot, /stop"), "true /stop");
  EXPECT_EQ(read("ask @our_bot this"), "true ask @our_bot this");
  EXPECT_EQ(read("@our_bot2 or me@our_bot"), "false @our_bot2 or me@our_bot");
  EXPECT_EQ(read("@our_bot2 is down @our_bot"), "true @our_bot2 is down");
  EXPECT_EQ(read("so @our_bot mail me@our_bot"), "true so @our_bot mail me@our_bot");
}

} // namespace
} // namespace holdfast
