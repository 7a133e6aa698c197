#pragma once

#include <memory>

#include <boost/asio/steady_timer.hpp>

#include "app/gateway/context.hpp"
#include "app/workspace/attachments.hpp"

namespace holdfast {

/// Deletes attachments whose message was never committed. Asio thread only.
class attachment_collector {
 public:
  explicit attachment_collector(gateway_context& gateway);

  /// Hold it until the message's admission is answered. Releasing it starts a collection.
  std::shared_ptr<attachment_lease> create_lease();

 private:
  void start_collection();
  void schedule_collection(duration delay);

  gateway_context& gateway_;
  asio::steady_timer timer_;
  bool is_collecting_{};
  bool is_repeat_requested_{};
};

} // namespace holdfast
