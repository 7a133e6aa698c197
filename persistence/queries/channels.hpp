#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/inbox.hpp"
#include "messages/outbox.hpp"
#include "messages/restore.hpp"
#include "persistence/database.hpp"

namespace holdfast {

/// Everything in one outbox, in the order of its queue.
std::vector<outbox_item> deliveries_of(database& db, const std::string& outbox);

/// The names of the outboxes that have something to send.
std::vector<std::string> busy_outboxes(database& db);

std::optional<delivery_row> find_delivery(database& db, delivery_id id);

struct delivery_filter {
  std::optional<std::string> channel;
  std::optional<delivery_stage> stage;
  int limit = 200;
};

struct delivery_page {
  /// Oldest first.
  std::vector<outbox_item> items;
  std::int64_t total{};
};

delivery_page list_deliveries(database& db, const delivery_filter& filter);

/// What a channel needs in order to start.
struct stored_inbox {
  json::value memo;
  std::vector<bookmark_row> bookmarks;
  std::vector<pairing_row> pairings;
  std::vector<run_id> parked;
  restore_row restore;
};

stored_inbox load_inbox(database& db, const std::string& channel, const std::string& account);

std::vector<pairing_row> all_pairings(database& db);

/// Newest first.
std::vector<parked_row> parked_messages(database& db, int limit);

} // namespace holdfast
