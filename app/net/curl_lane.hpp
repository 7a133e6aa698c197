// One libcurl multi handle, with its connection pool, driven by Asio.
#pragma once

#include <functional>
#include <memory>

#include <curl/curl.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include "messages/time.hpp"

namespace holdfast {

/// libcurl walks the whole pool for each request, so the client spreads its transfers over lanes this wide.
inline constexpr long transfers_per_lane = 128;

class curl_lane : public std::enable_shared_from_this<curl_lane> {
 public:
  /// `after_work` runs each time that libcurl has had its turn. Throws if the process is out of descriptors.
  curl_lane(boost::asio::io_context& io, std::function<void(curl_lane&)> after_work);
  curl_lane(const curl_lane&) = delete;
  curl_lane& operator=(const curl_lane&) = delete;
  ~curl_lane();

  void add(CURL* easy);
  void remove(CURL* easy);
  /// A transfer that has ended, or null.
  const CURLMsg* next_ended();

  long transfers() const { return transfers_; }
  steady_time last_used() const { return last_used_; }

 private:
  static int on_socket(CURL* easy, curl_socket_t socket, int wanted, void* lane, void* unused);
  static int on_timer(CURLM* multi, long timeout_ms, void* lane);

  void await_sockets();
  void wake_soon();
  void arm_timer();
  void work_on_sockets();
  void work_on_timeouts();

  std::function<void(curl_lane&)> after_work_;
  /// An epoll set of the lane's own. Asio never frees its record of a socket, and those of a burst would pin
  /// the pages around them.
  boost::asio::posix::stream_descriptor sockets_;
  CURLM* multi_;
  boost::asio::steady_timer timer_;
  /// When libcurl wants its next turn, and when the timer will really fire, which may be sooner.
  steady_time due_ = steady_time::max();
  steady_time armed_ = steady_time::max();
  bool awaiting_sockets_{};
  bool wake_posted_{};
  long transfers_{};
  steady_time last_used_;
};

} // namespace holdfast
