// The protocol on one WebSocket: the handshake, then requests and events.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "app/server/growing_messages.hpp"
#include "app/server/handshake.hpp"
#include "app/server/peer_socket.hpp"
#include "app/server/server_state.hpp"

namespace holdfast {

enum class close_code : std::uint16_t {
  refused = 1008,
  too_large = 1009,
  restarting = 1012,
  overloaded = 1013
};

class client_session final : public caller, public std::enable_shared_from_this<client_session> {
 public:
  client_session(server_state& server, std::shared_ptr<peer_socket> peer);
  ~client_session() override;

  // For the WebSocket's reader.
  void start();
  std::size_t frame_limit() const;
  void receive(std::string_view text);
  void refuse_oversized(std::string_view start_of_frame);
  /// Finds room for the frame that is being read. Otherwise refuses it, and the rest is to be passed over.
  bool make_room(std::string_view frame_so_far);
  /// Calls `read_next` once another request may be read, which is usually at once.
  void when_ready(std::function<void()> read_next);
  void disconnected();

  /// `head` is the event as serialized for everyone.
  void pass_on(std::string_view event, const json::value& payload, std::string_view head);
  void send_event(std::string_view head);

  const std::string& name() const override { return name_; }
  bool may(scope needed) const override { return scopes_allow(scopes_, needed); }
  void subscribe(topic events, bool wanted) override;
  void notify(std::string_view event, const json::value& payload) override;
  request_hold hold_later_requests() override;

 private:
  enum class stage { challenged, checking_token, serving, closed };
  /// For another open request.
  enum class room { free, awaited, given_up };
  class request_channel;

  struct open_request {
    /// As JSON.
    std::string id;
    std::size_t bytes{};
  };

  void connect(const std::string& id, const json::value& params);
  void welcome(const std::string& id, const connect_params& params);
  void turn_away(const std::string& id, const connect_refusal& refusal);
  void dispatch(std::string id, std::string_view method, const json::value& params, std::size_t bytes);
  std::optional<std::string> take_on(std::size_t bytes);
  void refuse_malformed(const std::string& id, const std::string& reason);
  void respond(std::string_view id, std::string_view outcome);
  void settle(std::uint64_t request, std::string_view outcome, bool last);
  void send_frame(std::initializer_list<std::string_view> parts);
  void close(close_code code, std::string_view reason);
  void shut_down();
  void resume_reading();
  bool waits_for_room();

  server_state& server_;
  /// It outlives the server, as a session may.
  client_hub& hub_;
  std::shared_ptr<peer_socket> peer_;
  stage stage_ = stage::challenged;
  std::string nonce_;
  std::string name_;
  std::vector<scope> scopes_;
  std::optional<growing_messages> bridge_;
  std::uint64_t events_sent_ = 0;
  std::uint64_t requests_read_ = 0;
  std::unordered_map<std::uint64_t, open_request> open_;
  std::size_t open_bytes_ = 0;
  std::size_t reading_bytes_ = 0;
  /// Covers those two.
  input_share share_;
  request_rate rate_;
  int holds_ = 0;
  room room_ = room::free;
  asio::steady_timer room_timer_;
  std::function<void()> read_next_;
};

} // namespace holdfast
