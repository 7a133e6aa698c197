#pragma once

#include <list>

#include <boost/asio/steady_timer.hpp>

#include "app/gateway/context.hpp"
#include "persistence/queries/erasures.hpp"

namespace holdfast {

/// Removes what deleted sessions have left, pass by pass, until the store has no erasure. Every step can be
/// repeated, so after a crash the next boot goes on. Asio thread only.
class eraser {
 public:
  explicit eraser(gateway_context& gateway);

  /// Tells `then` whether the deletions that were requested so far are complete: as soon as they are, or
  /// else after a few seconds.
  void await(sink<bool> then);

 private:
  struct survey {
    std::vector<remains> left;
    std::vector<erasure_row> finished;
    bool any_requested{};
  };

  struct waiter {
    sink<bool> then;
    steady_time deadline;
    /// Only a pass after this one is sure to see its erasure.
    std::int64_t pass{};
  };

  static survey look(database& db, const std::filesystem::path& attachments);
  void wake();
  void begin_pass();
  void work_on(const survey& found);
  void remove(const remains& left) const;
  void close(const std::vector<erasure_row>& finished);
  void end_pass(bool made_progress);
  void answer_waiters(bool complete);

  gateway_context& gateway_;
  asio::steady_timer timer_;
  std::list<waiter> waiters_;
  std::int64_t pass_{};
  duration pause_{};
  bool in_pass_{};
  bool woken_in_pass_{};
};

} // namespace holdfast
