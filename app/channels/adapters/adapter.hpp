// What the built-in adapters are made of. Asio thread only.
#pragma once

#include <memory>
#include <string>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "messages/channel.hpp"

namespace holdfast {

/// The receiving half of an adapter. It lives from `start_channel` to `stop_receiving`.
class receiver {
 public:
  receiver(boost::asio::io_context& io, sink<channel_report> report)
      : io(io), report(std::move(report)), timer_(io) {}
  receiver(const receiver&) = delete;
  receiver& operator=(const receiver&) = delete;
  virtual ~receiver() = default;

  /// Wraps a callback so that it runs on the Asio thread, and only while this receiver lives.
  template <class Callback>
  auto guard(Callback callback) {
    return [&loop = io, alive = std::weak_ptr{alive_}, callback = std::move(callback)](auto... values) {
      boost::asio::post(loop, [alive, callback, ... values = std::move(values)]() mutable {
        if (!alive.expired()) callback(std::move(values)...);
      });
    };
  }

  boost::asio::io_context& io;
  const sink<channel_report> report;

 protected:
  /// Runs `next` after `wait`, in place of whatever was waiting.
  void after(duration wait, std::function<void()> next);
  /// Reports the fault, and runs `next` after a wait that doubles with each fault in a row.
  void back_off(link_changed fault, std::function<void()> next, duration at_least = {});
  void reset_backoff() { faults_ = 0; }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  boost::asio::steady_timer timer_;
  int faults_{};
};

/// What an adapter does for each request. `find` and `type` are for the providers that can.
struct adapter_parts {
  std::function<std::shared_ptr<receiver>(start_channel)> receive;
  sink<send_chunk> send;
  sink<find_chunk> find;
  sink<show_typing> type;
  sink<fetch_file> fetch;
};

sink<channel_request> adapter_of(adapter_parts parts);

/// A name for a bot that gives nothing of its token away. `stable_part` is what survives a new token.
std::string bot_name(std::string_view stable_part);

/// Whether `text` has a letter, a digit or `_` there. False outside it.
bool is_word_at(std::string_view text, std::size_t at);

/// `text` without `mention` at its start or end, where it only addresses the bot. A lone mention stays.
std::string without_mention(std::string_view text, std::string_view mention);

/// Zero unless all of `digits` is a number.
std::int64_t number_from(std::string_view digits);

} // namespace holdfast
