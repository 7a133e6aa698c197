// What the supervisor is asked, and what it says of the whole gateway.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/address.hpp"
#include "messages/journal.hpp"
#include "messages/mail.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(gateway_phase,
                        serving,  //
                        draining, // admission is closed, and running work may finish
                        halting,  // what still runs is being marked for recovery
                        stopped   //
)

inline constexpr duration default_drain_budget = 5min;

struct stop_order {
  stop_cause cause{};
  /// Start again afterwards. A later order to stop for good wins.
  bool restart{};
  /// Zero forces. A later order can shorten it, but not extend it.
  duration budget = default_drain_budget;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(stop_order, (), (cause, restart, budget, reason))

/// Work that a drain waits for.
struct blocker {
  address actor;
  /// A fixed phrase, such as "a turn waiting for the model".
  std::string what;
};
BOOST_DESCRIBE_STRUCT(blocker, (), (actor, what))

struct live_actor {
  address actor;
  /// Messages sent to it and not yet settled.
  std::int64_t mailbox{};
  int restarts{};
  std::string doing;
};
BOOST_DESCRIBE_STRUCT(live_actor, (), (actor, mailbox, restarts, doing))

/// The little that changes rarely. The edge is told of each change.
struct gateway_health {
  gateway_phase phase{};
  std::optional<stop_order> stopping;
  /// Why nothing can be committed.
  std::optional<std::string> storage_fault;
  /// While set, side services do not start by themselves. It clears at about this time.
  std::optional<wall_time> breaker_until;
};
BOOST_DESCRIBE_STRUCT(gateway_health, (), (phase, stopping, storage_fault, breaker_until))

struct gateway_status {
  gateway_health health;
  boot_row boot;
  std::optional<duration> drain_left;
  std::int64_t running_turns{};
  std::int64_t waiting_turns{};
  std::int64_t actor_count{};
  std::int64_t blocker_count{};
  /// At most 200 of each.
  std::vector<blocker> blockers;
  std::vector<live_actor> actors;
};
BOOST_DESCRIBE_STRUCT(gateway_status, (),
                      (health, boot, drain_left, running_turns, waiting_turns, actor_count, blocker_count,
                       blockers, actors))

struct get_status {
  using response = gateway_status;
};

/// Begins a drain, or changes the one under way.
struct request_stop {
  using response = gateway_status;
  stop_order order;
};

} // namespace holdfast
