// A deleted session leaves things in other actors' rows and in files. These records last until those are
// gone.
#pragma once

#include "messages/record.hpp"

namespace holdfast {

using erasure_id = serial<struct erasure_tag>;

BOOST_DEFINE_ENUM_CLASS(erasure_cause,
                        request, // nothing that was said in the session may stay
                        expiry   // its work is done, so its replies still go out and its job keeps its record
)

struct erasure_row {
  static constexpr table_layout table{.name = "erasures", .fixed = 4};
  /// Work with a higher serial belongs to a later session under the same key.
  erasure_id id;
  session_key session;
  wall_time at;
  erasure_cause cause{};
};
BOOST_DESCRIBE_STRUCT(erasure_row, (), (id, session, at, cause))

/// A file that the session had, and that another may have too. The store writes these with the erasure.
struct loose_attachment {
  static constexpr table_layout table{.name = "loose_attachments", .key = 2};
  erasure_id erasure;
  std::string digest;
  wall_time last_sent;
};
BOOST_DESCRIBE_STRUCT(loose_attachment, (), (erasure, digest, last_sent))

} // namespace holdfast
