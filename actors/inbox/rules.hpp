// What becomes of a chat message that cannot simply be read and admitted. Until it is, its provider holds it,
// so the inbox has no state of its own and needs no actor.
#pragma once

#include <optional>

#include "messages/restore.hpp"
#include "messages/result.hpp"

namespace holdfast {

enum class inbox_move {
  try_again,
  /// Set it aside and tell the sender, so that the messages behind it go on.
  park,
  /// Refuse it, to a sender that will send it again.
  hand_back,
  /// Take no more messages: a later one would move the bookmark past this one.
  stop_receiving
};

struct refused_message {
  error_code code{};
  /// In a row in this chat, this one included.
  int refusals{};
  bool sender_retries{};
  bool store_is_failing{};
};

inbox_move after_refusal(const refused_message& refused);

/// `failures` includes this one.
inbox_move after_failed_download(error_code code, int failures);

/// How long a place's live messages wait for its missed ones. Then they go first, and move no bookmark.
inline constexpr duration longest_hold = 10s;

struct failed_history_read {
  /// The provider said that the bot may not read it, or that it is gone.
  bool refused{};
  /// In a row, this one included.
  int failures{};
};

/// Empty if the history is given up.
std::optional<duration> wait_before_rereading(const failed_history_read& read);

/// How far back a place's history is read at most.
duration longest_gap(bool has_bookmark);

duration wait_after(int failures);

/// The wait before a commit that failed is tried again.
duration longest_wait();

/// Whether a gateway that the restore has forgotten may have answered a message. Some channels give no time.
bool may_have_been_answered(const restore_row& restore, std::optional<wall_time> written_at);

/// From a restored bookmark on, only a message's time tells whether it may have been answered.
bool is_safe_to_resume_from(const restore_row& restore, wall_time bookmarked_at, bool messages_have_times);

} // namespace holdfast
