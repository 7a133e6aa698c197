// What pure rules are written against. Nothing here touches CAF, SQLite or a clock.
//
// A kind of journaled actor supplies `decide(step<State, Effect>&, const Event&)` for `restored`, for
// `ticked` and for each alternative of its protocol's `mail` and `handoff`. For a command, `decide` returns
// `result<Command::response>`. A rule changes the state and writes the same change; the actor commits the
// writes, and only then answers, publishes and acts. If the commit is refused, the actor dies, and its
// replacement loads what the store holds.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "messages/events.hpp"
#include "messages/lifecycle.hpp"
#include "messages/policy.hpp"
#include "messages/restore.hpp"

namespace holdfast {

/// The state was just loaded, at boot or later. Whatever it shows as running has no owner.
struct restored {};

/// The actor's `wake_at` has come, the phase has changed, or a permit has been granted.
struct ticked {};

class serial_source {
 public:
  explicit serial_source(boot_id boot) : last_(boot.value << serial_bits_per_boot) {}
  std::int64_t next() { return ++last_; }

 private:
  std::atomic<std::int64_t> last_;
};

/// All that a rule may know beyond its state and its event.
struct surroundings {
  wall_time now;
  steady_time steady_now;
  const policy& config;
  serial_source& serials;
  lease_id lease;
  gateway_phase phase{};
  /// For this event only: one turn may begin or resume.
  bool permit{};
  /// The event is a hand-off, so its sender has already been promised that it will happen.
  bool handed_off{};
  /// Whether agents have any of their budget of restarts left.
  bool may_restart{};
  /// What the waiting messages of all sessions take, before this event.
  std::int64_t all_queued_bytes{};
  /// The store's latest restore, if it has had one.
  restore_row restore;
  /// With `handed_off`.
  handoff_id handoff;

  bool is_restored_handoff() const { return handed_off && restore.brought(handoff); }
};

/// Counted and logged once it is committed.
struct recovery_decision {
  std::string_view subsystem;
  recovery_action action{};
  session_key session;
  run_id run;
  /// Since the work was interrupted.
  duration age{};
  std::string reason;
};

inline constexpr std::string_view main_recovery_log = "main-session-restart-recovery";
inline constexpr std::string_view subagent_recovery_log = "subagent-interrupted-resume";

/// Gathers what one event leads to, apart from the effects.
class transition : public surroundings {
 public:
  explicit transition(const surroundings& around) : surroundings(around) {}

  template <class Id>
  Id new_id() {
    return Id{serials.next()};
  }

  void write(change next) { changes.push_back(std::move(next)); }
  void publish(gateway_event event) { events.push_back(std::move(event)); }

  /// Adds a line to the subject's story in the journal. `detail` never repeats a message's text.
  template <class Tag, described_enum Event>
  void note(serial<Tag> subject, Event event, std::string detail = {}) {
    write(put(
        journal_row{{subject.value}, {serials.next()}, now, std::string{name_of(event)}, std::move(detail)}));
  }

  template <class Tag>
  void note_recovery(serial<Tag> subject, recovery_decision decision) {
    write(put(journal_row{{subject.value},
                          {serials.next()},
                          now,
                          std::string{name_of(decision.action)},
                          decision.reason,
                          decision.action,
                          decision.session}));
    recoveries.push_back(std::move(decision));
  }

  /// `message` is one of the receiver's `handoff` alternatives.
  template <class Message>
  void hand_off(address receiver, Message message) {
    write(put(handoff_row{receiver.kind, std::move(receiver.name), new_id<handoff_id>(),
                          to_json(std::variant<Message>{std::move(message)})}));
  }

  std::vector<change> changes;
  std::vector<gateway_event> events;
  std::vector<recovery_decision> recoveries;
};

template <class State, class Effect>
class step : public transition {
 public:
  step(State& current, const surroundings& around) : transition(around), state(current) {}

  void act(Effect effect) { effects.push_back(std::move(effect)); }

  State& state;
  std::vector<Effect> effects;
};

enum class slot_use { none, wanted, held };

/// What the runtime needs to know of an actor. It is a function of the state and the phase.
struct activity {
  /// A fixed phrase such as "a turn waiting for the model". Empty means idle: the actor may be unloaded.
  std::string_view doing;
  /// A drain waits while this is true, and a halt a few seconds more.
  bool holds_drain{};
  /// Of the `maxConcurrent` slots.
  slot_use slot{};
  /// With `wanted`: which attempt to resume this will be, or 0 for a new turn; and when it was last tried.
  int attempt{};
  wall_time last_tried;
  /// When to send `ticked`. It keeps the actor loaded.
  std::optional<steady_time> wake_at;
  /// About how much memory its waiting messages take.
  std::int64_t queued_bytes{};

  friend bool operator==(const activity&, const activity&) = default;
};

} // namespace holdfast
