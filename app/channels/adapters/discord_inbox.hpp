// Turns Discord's events and history into inbound messages, in order. Asio thread only.
#pragma once

#include <map>
#include <set>
#include <string>

#include "app/channels/adapters/catch_up.hpp"

namespace holdfast {

wall_time time_of_snowflake(std::int64_t id);

class discord_inbox {
 public:
  discord_inbox(receiver& owner, provider_api api, std::map<std::string, std::int64_t> bookmarks,
                std::optional<wall_time> since, std::function<void()> on_settled);

  void set_bot(std::string id) { bot_ = std::move(id); }
  void dispatch(std::string_view type, const json::value& data);
  /// Servers that have not shown up by now are having an outage.
  void stop_awaiting_servers();

  const catch_up& progress() const { return missed_; }

 private:
  /// What a message does not say of its channel.
  struct room {
    /// Empty for a direct message.
    std::string server;
    /// Set for a thread.
    std::string parent;
  };

  void learn(const json::value& channel, const std::string& server);
  void take_server(const json::value& server);
  void take_message(const json::value& message);
  void deliver(const json::value& message);
  void read(const std::string& channel, std::int64_t after, const sink<history_result>& then);
  inbound_message message_from(const json::value& message, const std::string& channel) const;

  receiver& owner_;
  provider_api api_;
  std::string bot_;
  std::map<std::string, room> rooms_;
  std::set<std::string> awaited_servers_;
  catch_up missed_;
};

} // namespace holdfast
