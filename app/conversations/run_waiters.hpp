#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "app/gateway/context.hpp"

namespace holdfast {

/// Tells callers how a run ended, whether it did so in an earlier boot or is yet to. For a run that was
/// merged into another, that one's end counts. Asio thread only.
class run_waiters {
 public:
  explicit run_waiters(gateway_context& gateway);

  /// `then` gets nothing if `patience` passes first; a run that has already ended is always reported.
  /// It may be dropped uncalled once `client`, if there is one, has gone.
  void await(const run_id& run, std::optional<duration> patience, const std::shared_ptr<caller>& client,
             sink<result<std::optional<run_ended>>> then);

 private:
  struct waiter;

  void follow(const run_id& run, const std::shared_ptr<waiter>& one);
  void conclude(const std::shared_ptr<waiter>& one, const run_ended& end);
  void release(const std::shared_ptr<waiter>& one, result<std::optional<run_ended>> outcome);
  void unlist(const std::shared_ptr<waiter>& one);
  void drop_abandoned();

  gateway_context& gateway_;
  std::unordered_map<run_id, std::unordered_set<std::shared_ptr<waiter>>> waiting_;
  std::size_t waits_until_sweep_{};
};

} // namespace holdfast
