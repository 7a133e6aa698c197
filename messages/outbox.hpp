// One conversation's outgoing messages: what is stored of them, and what their outbox asks and is told.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/channel.hpp"
#include "messages/outbound.hpp"

namespace holdfast {

using delivery_id = serial<struct delivery_tag>;

/// A delivery that wholly arrived is erased. The other two ends stay for the operator.
BOOST_DEFINE_ENUM_CLASS(delivery_stage, queued, failed, unknown)

struct delivery_row {
  static constexpr table_layout table{.name = "deliveries", .fixed = 3};
  delivery_id id;
  std::string outbox;
  wall_time accepted_at;
  /// Its place in the queue.
  std::int64_t position{};
  delivery_stage stage{};
  /// The last setback, or why it ended.
  std::string reason;
  /// The end of a pause that the provider asked for.
  std::optional<wall_time> not_before;
  outbound message;
};
BOOST_DESCRIBE_STRUCT(delivery_row, (),
                      (id, outbox, accepted_at, position, stage, reason, not_before, message))

BOOST_DEFINE_ENUM_CLASS(chunk_stage,
                        unsent,  //
                        sending, // it may have arrived, and that may yet be learned
                        sent,    //
                        unknown  //
)

struct chunk_row {
  static constexpr table_layout table{.name = "chunks", .key = 2};
  delivery_id delivery;
  /// Counts from 1.
  int part{};
  chunk_stage stage{};
  std::string key;
  /// When the first attempt that may have arrived began.
  wall_time first_tried_at;
  /// A notice that has had its one extra try.
  bool repeated{};
  std::string message_id;
  std::string body;
};
BOOST_DESCRIBE_STRUCT(chunk_row, (), (delivery, part, stage, key, first_tried_at, repeated, message_id, body))

struct outbox_item {
  delivery_row row;
  /// Empty until the channel has split the text.
  std::vector<chunk_row> chunks;
};

// -- Between an outbox and the channels. Each answer names the `ticket` of its request. ---------------------

/// One of a channel's sends in flight. Dropping it gives it back.
using send_slot = std::shared_ptr<const void>;

/// The channel is up, and its rate limits allow one send now.
struct send_cleared {
  call_id ticket;
  /// The text of the request, rendered and split.
  std::vector<std::string> bodies;
  settling settled_by{};
  duration key_window{};
  send_slot slot;
};

/// The channel is down or stopped. The request stands, and is cleared when the channel is back.
struct channel_away {
  call_id ticket;
};

struct chunk_answered {
  call_id ticket;
  send_verdict verdict;
};

using delivery_report = std::variant<send_cleared, channel_away, chunk_answered>;

/// Comes before each send, so that a chunk is never put in doubt while it could not even leave.
struct request_clearance {
  call_id ticket;
  chat_route route;
  /// Markdown, if it has not been split yet.
  std::optional<std::string> text;
  sink<delivery_report> report;
};

enum class chunk_action { send, find };

/// Always answered.
struct attempt_chunk {
  call_id ticket;
  chunk_action action{};
  outgoing_chunk chunk;
  send_slot slot;
  sink<delivery_report> report;
};

using delivery_request = std::variant<request_clearance, attempt_chunk>;

// -- Commands ---------------------------------------------------------------------------------------------

/// For a message that no session sends, such as a pairing code.
struct enqueue_outbound {
  using response = done;
  outbound message;
  /// Committed with it.
  std::vector<change> alongside;
};

/// Queues the parts of an ended delivery that are not known to have arrived, or cuts a backoff short.
struct retry_delivery {
  using response = done;
  delivery_id id;
};

struct drop_delivery {
  using response = done;
  delivery_id id;
};

struct outbox_protocol {
  static constexpr actor_kind kind = actor_kind::outbox;
  using mail = std::variant<ask<enqueue_outbound>, ask<retry_delivery>, ask<drop_delivery>, delivery_report>;
  using handoff = std::variant<outbound>;
};

} // namespace holdfast
