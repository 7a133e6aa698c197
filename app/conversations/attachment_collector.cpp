#include "app/conversations/attachment_collector.hpp"

#include "config/paths.hpp"
#include "messages/log.hpp"
#include "persistence/queries/attachments.hpp"

namespace holdfast {

namespace {

constexpr duration collection_retry_delay = 5min;

} // namespace

attachment_collector::attachment_collector(gateway_context& gateway) : gateway_(gateway), timer_(gateway.io) {
  gateway.on_started.add([this] { start_collection(); });
}

std::shared_ptr<attachment_lease> attachment_collector::create_lease() {
  return std::make_shared<attachment_lease>(
      [this, &io = gateway_.io] { asio::post(io, [this] { start_collection(); }); });
}

void attachment_collector::start_collection() {
  if (gateway_.health.phase >= gateway_phase::halting) return;
  if (is_collecting_) {
    is_repeat_requested_ = true;
    return;
  }
  // Checked on this thread, so that an idle gateway starts no reader.
  if (attachment_markers{gateway_.paths.state}.is_empty())
    return schedule_collection(unleased_attachment_lifetime);
  // A commit that refers to an attachment without a lease may be waiting for the disk.
  if (gateway_.health.storage_fault) return schedule_collection(collection_retry_delay);

  is_collecting_ = true;
  gateway_.pool.query(
      // The snapshot begins with the first statement, which follows the locking of the markers.
      [store = attachment_store{gateway_.paths.state}](database& db) {
        return store.collect_garbage(
            wall_now(), [&db](const std::string& digest) { return find_attachment_reference(db, digest); });
      },
      [this](const result<bool>& has_more) {
        is_collecting_ = false;
        if (!has_more)
          log_scope{"sessions"}.warn("cannot delete unreferenced attachments: {}", has_more.error().message);
        if (std::exchange(is_repeat_requested_, false) || has_more.value_or(false)) return start_collection();
        schedule_collection(collection_retry_delay);
      });
}

void attachment_collector::schedule_collection(duration delay) {
  timer_.expires_after(delay);
  timer_.async_wait([this](boost::system::error_code cancelled) {
    if (!cancelled) start_collection();
  });
}

void install_attachment_collector(gateway_context& gateway) {
  gateway.keep<attachment_collector>(gateway);
}

} // namespace holdfast
