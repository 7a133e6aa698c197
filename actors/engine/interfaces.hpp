// The typed interfaces inside the runtime: the journal, the supervisor and the journaled actors.
#pragma once

#include <caf/actor.hpp>
#include <caf/send.hpp>
#include <caf/system_messages.hpp>

#include "actors/engine/step.hpp"
#include "messages/interfaces.hpp"
#include "persistence/store.hpp"

namespace holdfast {

/// Does not compile unless `receiver` accepts the content.
template <class Handle, class Content>
void post(const Handle& receiver, Content content) {
  caf::anon_send(receiver, letter<Content>{std::move(content)});
}

/// Ahead of all its mail.
template <class Handle>
void kill_actor(const Handle& target) {
  caf::anon_send<caf::message_priority::high>(caf::actor_cast<caf::actor>(target),
                                              caf::exit_msg{{}, caf::exit_reason::kill});
}

// -- The journal -------------------------------------------------------------------------------------------

/// A hash of a journaled actor's address, and so the same in each of its lives.
using author_id = strong<struct author_tag, std::size_t>;

/// Answered when it is durable or refused, however long the disk takes.
struct commit_changes {
  append changes;
  sink<verdict> then;
  std::optional<author_id> author;
};

/// Runs on the writer's connection, after every append sent before it. A journaled actor that names itself
/// waits only for those of its earlier lives: what other actors commit later reaches it as a hand-off.
struct use_store {
  std::function<void(database&)> work;
  sink<std::string> failed;
  std::optional<author_id> reader;
};

/// The journal's note to itself. All that reaches its mailbox first joins the batch.
struct flush {};

using journal_actor = accepts<commit_changes, use_store, flush>;

// -- Journaled actors --------------------------------------------------------------------------------------

/// Goes with each message from the supervisor to a child.
struct briefing {
  gateway_phase phase{};
  bool permit{};
  /// The child has hand-offs to read.
  bool handoffs{};
};

/// Without mail, the child is `ticked`.
template <class Protocol>
struct delivery {
  briefing brief;
  std::optional<typename Protocol::mail> mail;
};

/// What a child asked of the journal is done. Run on the child's own thread of control.
struct journal_answer {
  std::function<void()> resume;
};

template <class Protocol>
using journaled_actor = accepts<delivery<Protocol>, journal_answer>;

// -- The supervisor ----------------------------------------------------------------------------------------

/// Mail of any protocol, on its way through the supervisor.
class parcel {
 public:
  virtual ~parcel() = default;
  /// Whether it asks for a new turn.
  virtual bool seeks_admission() const = 0;
  virtual void deliver(const caf::actor& child, briefing brief) = 0;
  virtual void refuse(error reason) = 0;
};

struct route_mail {
  address receiver;
  std::shared_ptr<parcel> mail;
};

/// A hand-off for the receiver was committed. Safe to repeat.
struct wake_for_handoffs {
  address receiver;
};

struct child_report {
  address child;
  lease_id lease;
  /// How many deliveries it has seen through to their effects.
  std::int64_t settled{};
  /// It has hand-offs left to consume, and will report again.
  bool owes_handoffs{};
  activity now;
};

/// Empty when commits work again.
struct storage_report {
  std::optional<std::string> fault;
};

struct alarm_due {};

/// The boot's end is recorded.
struct shutdown_committed {};

using supervisor_actor = accepts<route_mail, wake_for_handoffs, child_report, storage_report, alarm_due,
                                 shutdown_committed, ask<get_status>, ask<request_stop>>;

} // namespace holdfast
