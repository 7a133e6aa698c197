#pragma once

#include <array>
#include <unordered_set>

#include <boost/asio/steady_timer.hpp>

#include "app/gateway/context.hpp"

namespace holdfast {

class client_session;

inline constexpr std::size_t topic_count = 4;

/// The sessions that have finished their handshake, and what is sent to them all.
class client_hub final : public audience {
 public:
  explicit client_hub(asio::io_context& io) : tick_(io) {}

  void broadcast(std::string_view event, const json::value& payload, scope needs, topic about) override;
  bool wants(topic about) const override { return !members(about).empty(); }
  std::size_t connections() const override { return members(topic::everyone).size(); }

  void subscribe(client_session& session, topic about, bool wanted);
  void remove(client_session& session);

 private:
  using session_set = std::unordered_set<client_session*>;

  const session_set& members(topic about) const { return members_.at(static_cast<std::size_t>(about)); }
  void keep_ticking();

  std::array<session_set, topic_count> members_;
  asio::steady_timer tick_;
  bool ticking_ = false;
};

} // namespace holdfast
