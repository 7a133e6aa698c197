// Takes one channel's messages to their end: admitted as a turn, ignored, or parked. Each end is committed,
// with the message's bookmark, before the adapter hears of it. Asio thread only.
#pragma once

#include <deque>
#include <map>
#include <set>

#include <boost/asio/steady_timer.hpp>

#include "app/channels/access.hpp"
#include "app/gateway/context.hpp"
#include "messages/outbox.hpp"
#include "messages/restore.hpp"

namespace holdfast {

class attachment_lease;
struct stored_inbox;

class ingress {
 public:
  ingress(gateway_context& gateway, const channel_registration& channel)
      : gateway_(gateway), channel_(channel) {}

  void restore(const stored_inbox& stored);
  void take(message_arrived arrival);
  /// From now on every message is left with its provider.
  void close() { closed_ = true; }

  pairing_book pairings;

 private:
  /// One conversation's messages. The first is being handled.
  struct lane {
    explicit lane(asio::io_context& io) : timer(io) {}
    const inbound_message& message() const { return waiting.front().message; }

    std::deque<message_arrived> waiting;
    std::vector<block> files;
    std::shared_ptr<attachment_lease> file_lease;
    int failed_fetches{};
    /// Kept after a message is parked, so that each one behind it does not wait out the same overload.
    int refusals{};
    asio::steady_timer timer;
  };

  void handle(lane& from);
  void unless_admitted_before(lane& from, std::function<void()> next);
  void fetch_files(lane& from);
  void choose_session(lane& from);
  void admit(lane& from, const session_key& session, bool owner);
  void take_refusal(lane& from, const error& fault);
  void offer_pairing(lane& from);
  /// `repeated` is for a reason that the chat has just been told.
  enum class parking_reason { fresh, repeated };
  void park(lane& from, const std::string& reason, parking_reason kind = parking_reason::fresh);
  void park_as_restored(lane& from);
  /// Commits the changes with the bookmark, and with a message to the chat if one is given.
  void conclude(lane& from, intake outcome, const std::vector<change>& changes = {},
                std::optional<outbound> say = {});
  void finish(lane& from, const result<intake>& outcome);
  void later(lane& from, duration wait, std::function<void()> next);

  run_id run_of(const inbound_message& message) const;
  chat_route route_of(const inbound_message& message) const;
  void add_bookmark(std::vector<change>& changes, const inbound_message& message) const;

  gateway_context& gateway_;
  const channel_registration& channel_;
  std::map<std::string, lane> lanes_;
  std::set<run_id> parked_;
  restore_row restore_;
  std::set<chat_route> told_of_restore_;
  bool closed_{};
};

} // namespace holdfast
