// One channel's strangers who have asked to be let in, and those who were.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/channel.hpp"
#include "messages/inbox.hpp"

namespace holdfast {

inline constexpr duration pairing_code_lifetime = 1h;
/// Bounds what strangers can make the gateway store and send.
inline constexpr std::size_t max_pairing_requests = 20;

inline bool is_expired(const pairing_row& row, wall_time now) {
  return row.stage == pairing_stage::requested && age(row.requested_at, now) >= pairing_code_lifetime;
}

struct pairing_offer {
  std::string code;
  /// Stores the request, and erases expired ones.
  std::vector<change> changes;
};

class pairing_book {
 public:
  void remember(pairing_row row) { rows_.insert_or_assign(std::string{row.sender}, std::move(row)); }
  void forget(const std::string& sender) { rows_.erase(sender); }

  /// `requested` also for someone unknown.
  pairing_stage stage_of(const std::string& sender) const;

  /// Remembers a new request. Nothing if the sender has a code that is still good, or too many others have.
  std::optional<pairing_offer> offer(const std::string& channel, const inbound_message& message,
                                     wall_time now);

 private:
  std::map<std::string, pairing_row> rows_;
};

} // namespace holdfast
