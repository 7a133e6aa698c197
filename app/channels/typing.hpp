// Shows the typing indicator in a chat while a turn works for it. Asio thread only.
#pragma once

#include <map>

#include <boost/asio/steady_timer.hpp>

#include "messages/events.hpp"

namespace holdfast {

class typing_indicators {
 public:
  /// `show` shows it once, and returns how soon to do so again. Zero ends it.
  typing_indicators(boost::asio::io_context& io, std::function<duration(const chat_route&)> show)
      : io_(io), show_(std::move(show)) {}

  void observe(const gateway_event& event);

 private:
  struct indicator {
    chat_route route;
    boost::asio::steady_timer timer;
    /// The agent is not typing while it waits for a person.
    int open_approvals{};
  };

  void refresh(const session_key& session);

  boost::asio::io_context& io_;
  std::function<duration(const chat_route&)> show_;
  std::map<session_key, std::pair<run_id, indicator>> running_;
};

} // namespace holdfast
