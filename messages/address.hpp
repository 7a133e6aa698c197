#pragma once

#include <string>

#include "messages/record.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(actor_kind, session, task, outbox, scheduler)

/// Names a journaled actor, whether or not it is loaded.
struct address {
  actor_kind kind{};
  std::string name;

  friend auto operator<=>(const address&, const address&) = default;
};
BOOST_DESCRIBE_STRUCT(address, (), (kind, name))

/// A message from one journaled actor to another. It commits with the sender's transition, and is erased
/// with the receiver's, so it takes effect once.
struct handoff_row {
  static constexpr table_layout table{.name = "handoffs", .key = 3};
  actor_kind kind{};
  std::string name;
  handoff_id id;
  /// One of the receiver's `handoff` alternatives.
  json::value payload;
};
BOOST_DESCRIBE_STRUCT(handoff_row, (), (kind, name, id, payload))

} // namespace holdfast
