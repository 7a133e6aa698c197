// glibc keeps the memory that a burst of work has freed, until it is asked to give it back.
#include <malloc.h>

#include <boost/asio/steady_timer.hpp>

#include "app/gateway/context.hpp"

namespace holdfast {

namespace {

/// By then, idle actors have been unloaded and a burst's connections closed.
constexpr duration settling_time = 4s;

/// Trims while there is work, and once more after it. An idle gateway sets no timer.
class memory_return {
 public:
  explicit memory_return(gateway_context& gateway) : pool_(gateway.pool), timer_(gateway.io) {
    gateway.on_event.add([this](const gateway_event& /*event*/) {
      worked_ = true;
      if (!std::exchange(waiting_, true)) wait();
    });
  }

 private:
  void wait() {
    timer_.expires_after(settling_time);
    timer_.async_wait([this](boost::system::error_code cancelled) {
      if (cancelled) return;
      pool_.run([] { ::malloc_trim(0); }, [](const result<done>& /*trimmed*/) {});
      waiting_ = std::exchange(worked_, false);
      if (waiting_) wait();
    });
  }

  blocking_pool& pool_;
  asio::steady_timer timer_;
  bool waiting_{};
  bool worked_{};
};

} // namespace

void install_memory_return(gateway_context& gateway) {
  gateway.keep<memory_return>(gateway);
}

} // namespace holdfast
