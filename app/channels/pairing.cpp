#include "app/channels/pairing.hpp"

#include "app/io/crypto.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_stored_name_bytes = 100;

std::string new_code() {
  // Thirty-two signs, without 0, O, 1 and I.
  constexpr std::string_view signs = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
  auto code = random_bytes(8);
  for (char& byte : code) byte = signs[static_cast<unsigned char>(byte) % signs.size()];
  return code;
}

} // namespace

pairing_stage pairing_book::stage_of(const std::string& sender) const {
  const auto found = rows_.find(sender);
  return found == rows_.end() ? pairing_stage::requested : found->second.stage;
}

std::optional<pairing_offer> pairing_book::offer(const std::string& channel, const inbound_message& message,
                                                 wall_time now) {
  std::size_t open = 0;
  for (const auto& [sender, row] : rows_) {
    if (row.stage != pairing_stage::requested || is_expired(row, now)) continue;
    if (sender == message.sender || ++open == max_pairing_requests) return std::nullopt;
  }
  pairing_offer made{.code = new_code()};
  std::erase_if(rows_, [&](const auto& entry) {
    if (!is_expired(entry.second, now)) return false;
    made.changes.push_back(erase<pairing_row>(channel, entry.first));
    return true;
  });
  pairing_row row{channel,
                  message.sender,
                  std::string{first_bytes(message.sender_name, max_stored_name_bytes)},
                  message.conversation,
                  made.code,
                  now};
  made.changes.push_back(put(row));
  remember(std::move(row));
  return made;
}

} // namespace holdfast
