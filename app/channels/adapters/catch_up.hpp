// For providers that push messages only while connected: reads what was missed from the history, and holds a
// place's live messages back until its missed ones have gone before them. Asio thread only.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "app/channels/adapters/adapter.hpp"
#include "app/channels/adapters/provider_api.hpp"

namespace holdfast {

struct history_page {
  /// In any order. Each has its `mark`.
  std::vector<inbound_message> messages;
  /// There may be more after the last of them.
  bool more{};
};

using history_result = std::expected<history_page, api_answer>;

struct history_source {
  /// Reads the messages of a place that come after a position.
  std::function<void(const std::string& place, std::int64_t after, sink<history_result>)> read;
  /// The position that a message written at this time would have.
  std::int64_t (*position_at)(wall_time);
  /// Called whenever `is_settled` has become true.
  std::function<void()> on_settled;
};

class catch_up {
 public:
  /// `since` is what `complete_since` last returned.
  catch_up(receiver& owner, history_source source, std::map<std::string, std::int64_t> bookmarks,
           std::optional<wall_time> since);

  /// A connection begins that replays nothing. Until `listed`, any place may have missed messages.
  void begin();
  /// Reads this place, unless it has been read since `begin`.
  void add(const std::string& place);
  void listed();

  /// Has the next start read the place from here, unless it has a bookmark. It is committed before any later
  /// message of the conversation.
  void anchor(const std::string& conversation, bookmark from);

  /// Runs `deliver` once the place has caught up, or has taken too long. `read_first` has it read even when
  /// nothing is behind.
  void pass(const std::string& place, std::function<void()> deliver, bool read_first = false);
  /// For a place that is behind, and a message that cannot go first however long that lasts.
  void hold_until_read(const std::string& place, std::function<void()> deliver);
  /// Reports a live message, and calls `handled` after its commit.
  void report(inbound_message message, std::function<void()> handled = {});

  /// Its history is still to be read.
  bool is_behind(const std::string& place) const { return behind_.contains(place); }
  /// The position after which a place's messages are new.
  std::int64_t position_of(const std::string& place) const;
  const std::map<std::string, std::int64_t>& bookmarks() const { return bookmarks_; }
  /// Nothing is unread, held back or uncommitted.
  bool is_settled() const { return !listing_ && behind_.empty() && uncommitted_ == 0; }
  /// A place without a bookmark has had no message since this time.
  wall_time complete_since() const { return since_; }

 private:
  struct backlog {
    explicit backlog(boost::asio::io_context& io) : hold(io), reread(io) {}

    bool holds = true;
    std::vector<std::function<void()>> held;
    /// The ids of the live messages that went first.
    std::set<std::string> overtaking;
    /// Only the bookmark of the last of them, which the history that is read may be too old to hold.
    std::optional<inbound_message> last_overtaking;
    int failures{};
    boost::asio::steady_timer hold;
    boost::asio::steady_timer reread;
  };

  void enqueue(const std::string& place);
  void read_next();
  void take_page(const std::string& place, history_page page);
  void take_fault(const std::string& place, const api_answer& answer);
  void stop_holding(const std::string& place);
  void finish(const std::string& place);
  void advance_to(inbound_message message, std::function<void()> handled = {});
  void hand_over(inbound_message message, std::function<void()> handled);
  /// Does `next` after `wait`, if the place is still behind.
  void later(boost::asio::steady_timer& timer, duration wait, const std::string& place,
             void (catch_up::*next)(const std::string&));
  void note_if_settled();

  receiver& owner_;
  history_source source_;
  std::map<std::string, std::int64_t> bookmarks_;
  wall_time since_;
  /// When the catching up that is under way began.
  std::optional<wall_time> begun_at_;
  bool listing_{};
  std::set<std::string> caught_up_;
  std::map<std::string, backlog> behind_;
  /// The places of `behind_` that are due to be read.
  std::deque<std::string> order_;
  std::optional<std::string> reading_;
  /// The provider has asked for a pause.
  bool paused_{};
  /// The read that is under way began before this connection, so it may lack what was said between the two.
  bool read_is_stale_{};
  std::size_t uncommitted_{};
  boost::asio::steady_timer pause_;
};

} // namespace holdfast
