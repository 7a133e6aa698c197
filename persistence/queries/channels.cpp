#include "persistence/queries/channels.hpp"

#include "persistence/queries/runtime.hpp"

namespace holdfast {

namespace {

std::vector<outbox_item> with_chunks(database& db, std::vector<delivery_row> rows) {
  std::vector<outbox_item> deliveries;
  deliveries.reserve(rows.size());
  for (auto& row : rows) {
    auto chunks = db.select<chunk_row>("WHERE delivery = ? ORDER BY part", row.id);
    deliveries.push_back({std::move(row), std::move(chunks)});
  }
  return deliveries;
}

} // namespace

std::vector<outbox_item> deliveries_of(database& db, const std::string& outbox) {
  return with_chunks(db, db.select<delivery_row>("WHERE outbox = ? ORDER BY position", outbox));
}

std::vector<std::string> busy_outboxes(database& db) {
  return db.query<std::string>("SELECT DISTINCT outbox FROM deliveries WHERE stage = 'queued'");
}

std::optional<delivery_row> find_delivery(database& db, delivery_id id) {
  return db.select_one<delivery_row>("WHERE id = ?", id);
}

delivery_page list_deliveries(database& db, const delivery_filter& filter) {
  const std::string matching =
      "WHERE (?1 IS NULL OR instr(outbox, ?1 || ':') = 1) AND (?2 IS NULL OR stage = ?2)";
  return {with_chunks(db, db.select<delivery_row>(matching + " ORDER BY id LIMIT ?3", filter.channel,
                                                  filter.stage, filter.limit)),
          db.query<std::int64_t>("SELECT count(*) FROM deliveries " + matching, filter.channel, filter.stage)
              .front()};
}

stored_inbox load_inbox(database& db, const std::string& channel, const std::string& account) {
  auto stored = db.select_one<channel_memo_row>("WHERE account = ?", account);
  return {
      .memo = stored ? std::move(stored->memo) : json::value(),
      .bookmarks = db.select<bookmark_row>("WHERE account = ?", account),
      .pairings = db.select<pairing_row>("WHERE channel = ?", channel),
      .parked = db.query<run_id>("SELECT run FROM parked_messages WHERE channel = ?", channel),
      .restore = latest_restore(db),
  };
}

std::vector<pairing_row> all_pairings(database& db) {
  return db.select<pairing_row>("ORDER BY requested_at");
}

std::vector<parked_row> parked_messages(database& db, int limit) {
  return db.select<parked_row>("ORDER BY rowid DESC LIMIT ?", limit);
}

} // namespace holdfast
