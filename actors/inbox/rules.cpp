#include "actors/inbox/rules.hpp"

#include <algorithm>

namespace holdfast {

namespace {

constexpr int max_downloads = 3;
/// With the waits between them, about a quarter of a minute.
constexpr int max_refusals = 8;
constexpr duration first_wait = 250ms;
constexpr int max_doublings = 4;
constexpr duration first_reread = 1s;
constexpr int max_reread_doublings = 8;

} // namespace

inbox_move after_refusal(const refused_message& refused) {
  if (refused.code == error_code::restarting) return inbox_move::stop_receiving;
  if (refused.code != error_code::unavailable) return inbox_move::park;
  if (refused.sender_retries) return inbox_move::hand_back;
  // Parking is a commit too, and a failing store is no fault of the message.
  return refused.store_is_failing || refused.refusals < max_refusals ? inbox_move::try_again
                                                                     : inbox_move::park;
}

inbox_move after_failed_download(error_code code, int failures) {
  return code == error_code::invalid || failures >= max_downloads ? inbox_move::park : inbox_move::try_again;
}

std::optional<duration> wait_before_rereading(const failed_history_read& read) {
  if (read.refused) return std::nullopt;
  return first_reread * (1 << std::clamp(read.failures - 1, 0, max_reread_doublings));
}

duration longest_gap(bool has_bookmark) {
  // Less than the time for which a message's id is remembered.
  return has_bookmark ? 6 * 24h : 24h;
}

duration wait_after(int failures) {
  return first_wait * (1 << std::clamp(failures - 1, 0, max_doublings));
}

duration longest_wait() {
  return wait_after(max_doublings + 1);
}

bool may_have_been_answered(const restore_row& restore, std::optional<wall_time> written_at) {
  return written_at && restore.came_after(*written_at);
}

bool is_safe_to_resume_from(const restore_row& restore, wall_time bookmarked_at, bool messages_have_times) {
  return messages_have_times || !restore.came_after(bookmarked_at);
}

} // namespace holdfast
