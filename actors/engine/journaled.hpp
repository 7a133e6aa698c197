// Decide, commit, act: written once, for every kind of journaled actor.
//
// A `Machine` names its `protocol`, `state` and `effect`, and has these static functions:
//   state load(database&, const std::string& name)          on the journal's thread
//   std::vector<std::string> unfinished(database&)
//   activity activity_of(const state&, gateway_phase)
//   void perform(const services&, const std::string& name, effect)
// Its actor.cpp is the only file that includes this one, and instantiates `runtime::send` for the protocol.
#pragma once

#include <list>

#include <caf/actor_system.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/engine/news.hpp"
#include "actors/supervisor/rules.hpp"
#include "messages/log.hpp"
#include "persistence/queries/runtime.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

template <class Machine>
class journaled final : public journaled_actor<typename Machine::protocol>::base {
  using protocol = Machine::protocol;
  using handle = journaled_actor<protocol>;
  using state = Machine::state;
  using effect = Machine::effect;

 public:
  journaled(caf::actor_config& config, const services* shared, std::string name, lease_id lease,
            gateway_phase phase)
      : handle::base(config),
        shared_(*shared),
        address_{protocol::kind, std::move(name)},
        author_{std::hash<std::string>{}(address_.name)},
        lease_(lease),
        phase_(phase) {}

  const char* name() const override { return name_of(protocol::kind).data(); }

  handle::behavior_type make_behavior() override {
    load();
    return {
        [this](letter<delivery<protocol>>& next) {
          inbox_.push_back(std::move(next.content));
          guarded([] {});
        },
        [this](letter<journal_answer>& answer) {
          waiting_ = false;
          guarded(answer.content.resume);
        },
    };
  }

  void on_exit() override {
    count_queued(0);
    // Dropping the mail tells those who asked.
    inbox_.clear();
  }

 private:
  static constexpr std::int64_t handoffs_per_read = 256;

  /// An event's consequences, while they wait for its commit.
  struct decided {
    std::vector<effect> effects;
    news owed;
  };

  /// Does `first`, then handles events until one has to wait for the journal.
  template <class Work>
  void guarded(const Work& first) {
    try {
      first();
      while (!waiting_) {
        // A child that is never out of mail must still give up its slot and set its timer.
        if (inbox_.empty() || Machine::activity_of(state_, phase_) != reported_) report();
        if (!handle_next()) break;
      }
    } catch (const std::exception& fault) {
      log_scope{"supervisor"}.error("{} {} died: {}", name(), address_.name, fault.what());
      waiting_ = true;
      this->quit(caf::exit_reason::unhandled_exception);
    }
  }

  bool handle_next() {
    const bool takes_handoffs = phase_ < gateway_phase::halting;
    if (takes_handoffs && !handoffs_.empty()) {
      const auto row = std::move(handoffs_.front());
      handoffs_.pop_front();
      take_handoff(row);
    } else if (takes_handoffs && std::exchange(handoffs_unread_, false)) {
      read_handoffs();
    } else if (!inbox_.empty()) {
      auto next = std::move(inbox_.front());
      inbox_.pop_front();
      open(std::move(next));
    } else {
      return false;
    }
    return true;
  }

  void open(delivery<protocol> next) {
    ++opened_;
    phase_ = next.brief.phase;
    handoffs_unread_ |= next.brief.handoffs;
    const origin from{.permit = next.brief.permit};
    if (next.mail)
      dispatch(std::move(*next.mail), from);
    else
      dispatch(ticked{}, from);
  }

  struct origin {
    bool permit{};
    std::optional<handoff_id> handoff;
  };

  void take_handoff(const handoff_row& row) {
    auto message = from_json<typename protocol::handoff>(row.payload);
    if (!message) throw std::runtime_error("a stored hand-off is damaged: " + message.error().message);
    dispatch(std::move(*message), origin{.handoff = row.id});
  }

  template <class... Events>
  void dispatch(std::variant<Events...> event, origin from) {
    std::visit([&](auto& alternative) { this->dispatch(std::move(alternative), from); }, event);
  }

  template <class Command>
  void dispatch(ask<Command> request, origin from) {
    run(request.command, from, request.respond);
  }

  template <class Event>
  void dispatch(Event event, origin from) {
    run(event, from, nullptr);
  }

  template <class Event, class Reply>
  void run(Event& event, origin from, const Reply& respond) {
    // Admission assumes that its run id is new, which saves a read. If the store knows better, it is undone.
    constexpr bool speculative = requires { event.earlier; };
    std::optional<state> before;
    if constexpr (speculative) before = state_;

    auto [changes, outcome] = decide_on(event, from, respond);
    std::function<void(turn_row)> decide_again;
    if constexpr (speculative) {
      const auto refused_run = changes.empty() && !event.earlier ? std::optional{event.run} : std::nullopt;
      decide_again = [this, event = std::move(event), from, respond,
                      before = std::move(before)](turn_row earlier) mutable {
        state_ = std::move(*before);
        event.earlier = std::move(earlier);
        run(event, from, respond);
      };
      if (refused_run) return refuse_unless_known(*refused_run, std::move(outcome.owed), decide_again);
    }
    if (!changes.empty()) return commit(std::move(changes), std::move(outcome), std::move(decide_again));
    tell(shared_, outcome.owed);
    act(outcome.effects);
  }

  /// A refusal writes nothing for the store to object to, so the store is asked.
  void refuse_unless_known(const run_id& id, news refusal,
                           const std::function<void(turn_row)>& decide_again) {
    read<std::optional<turn_row>>([id](database& db) { return find_turn(db, id); },
                                  [this, decide_again, owed = std::make_shared<news>(std::move(refusal))](
                                      std::optional<turn_row> earlier) {
                                    if (earlier) return decide_again(std::move(*earlier));
                                    tell(shared_, *owed);
                                  });
  }

  template <class Event, class Reply>
  std::pair<append, decided> decide_on(const Event& event, origin from, const Reply& respond) {
    const auto began = std::chrono::steady_clock::now();
    const auto config = shared_.config.get();
    const auto now = shared_.wall_clock();
    step<state, effect> next{state_,
                             {now, this->clock().now(), *config, shared_.serials, lease_, phase_, from.permit,
                              from.handoff.has_value(), agents_may_restart(shared_.boots, now),
                              shared_.queued_bytes, shared_.restore, from.handoff.value_or(handoff_id{})}};
    decided outcome;
    if constexpr (std::is_null_pointer_v<Reply>)
      static_cast<void>(decide(next, event));
    else
      outcome.owed.respond = [respond, answer = decide(next, event)]() mutable {
        respond(std::move(answer));
      };
    count_queued(Machine::activity_of(state_, phase_).queued_bytes);
    if (from.handoff) next.write(erase<handoff_row>(address_.kind, address_.name, *from.handoff));
    outcome.effects = std::move(next.effects);
    outcome.owed.events = std::move(next.events);
    outcome.owed.recoveries = std::move(next.recoveries);
    shared_.metrics.handled(protocol::kind, std::chrono::steady_clock::now() - began);
    return {std::move(next.changes), std::move(outcome)};
  }

  /// Not through the supervisor, which hears of an event after its sender does: the sender's next message
  /// must find the room that this one took or gave back.
  void count_queued(std::int64_t bytes) {
    if (bytes != queued_bytes_) shared_.queued_bytes += bytes - std::exchange(queued_bytes_, bytes);
  }

  void commit(append changes, decided outcome, std::function<void(turn_row)> decide_again) {
    auto owed = std::make_shared<pending_news>(shared_, std::move(outcome.owed));
    auto then = resume_with<verdict>([this, owed, effects = std::move(outcome.effects),
                                      decide_again = std::move(decide_again)](verdict refused) mutable {
      if (!refused) {
        owed->tell();
        return act(effects);
      }
      if (refused->earlier && decide_again) return decide_again(std::move(*refused->earlier));
      throw std::runtime_error("the store refused its changes: " + refused->reason);
    });
    post(shared_.journal, commit_changes{std::move(changes),
                                         [owed, then = std::move(then)](verdict refused) {
                                           if (!refused) owed->committed();
                                           then(std::move(refused));
                                         },
                                         author_});
  }

  void act(std::vector<effect>& effects) {
    for (auto& next : effects) Machine::perform(shared_, address_.name, std::move(next));
  }

  void load() {
    read<state>([name = address_.name](database& db) { return Machine::load(db, name); },
                [this](state loaded) {
                  state_ = std::move(loaded);
                  dispatch(restored{}, {});
                });
  }

  void read_handoffs() {
    read<std::vector<handoff_row>>(
        [to = address_](database& db) { return handoffs_for(db, to, handoffs_per_read); },
        [this](std::vector<handoff_row> rows) {
          handoffs_unread_ = std::ssize(rows) == handoffs_per_read;
          std::ranges::move(rows, std::back_inserter(handoffs_));
        });
  }

  /// Reads through the writer's queue, and so sees every append of its earlier lives.
  template <class Value, class Query, class Use>
  void read(const Query& query, const Use& use) {
    auto then = resume_with<result<Value>>([use](result<Value> value) {
      if (!value) throw std::runtime_error("its state cannot be read: " + value.error().message);
      use(std::move(*value));
    });
    post(shared_.journal,
         use_store{[query, then](database& db) { then(query(db)); },
                   [then](std::string why) { then(failure(error_code::unavailable, std::move(why))); },
                   author_});
  }

  /// Holds back all events until the returned sink has been called, once, and `use` has run in this actor.
  template <class Value, class Use>
  sink<Value> resume_with(Use use) {
    waiting_ = true;
    return [self = caf::actor_cast<handle>(this), use = std::make_shared<Use>(std::move(use))](Value value) {
      post(self, journal_answer{[use, value = std::move(value)]() mutable { (*use)(std::move(value)); }});
    };
  }

  /// The state runs ahead of the store during a commit, so the supervisor hears only of settled states.
  void report() {
    reported_ = Machine::activity_of(state_, phase_);
    const bool owes_handoffs = phase_ < gateway_phase::halting && (handoffs_unread_ || !handoffs_.empty());
    post(shared_.supervisor, child_report{address_, lease_, opened_, owes_handoffs, reported_});
  }

  const services& shared_;
  holdfast::address address_;
  author_id author_;
  lease_id lease_;
  gateway_phase phase_;
  state state_;
  std::list<delivery<protocol>> inbox_;
  std::list<handoff_row> handoffs_;
  bool handoffs_unread_{};
  bool waiting_{};
  std::int64_t opened_{};
  std::int64_t queued_bytes_{};
  activity reported_;
};

template <class Machine>
actor_factory factory_of() {
  using protocol = Machine::protocol;
  return {
      protocol::kind,
      Machine::unfinished,
      [](caf::actor_system& system, const services& shared, std::string name, lease_id lease,
         gateway_phase phase) {
        return caf::actor_cast<caf::actor>(
            system.spawn<journaled<Machine>>(&shared, std::move(name), lease, phase));
      },
      [](const caf::actor& child, briefing brief) {
        post(caf::actor_cast<journaled_actor<protocol>>(child), delivery<protocol>{brief, std::nullopt});
      },
  };
}

template <class Protocol>
class parcel_of final : public parcel {
 public:
  explicit parcel_of(Protocol::mail mail) : mail_(std::move(mail)) {}

  bool seeks_admission() const override {
    return std::visit([]<class Mail>(const Mail&) { return std::is_same_v<Mail, ask<submit>>; }, mail_);
  }

  void deliver(const caf::actor& child, briefing brief) override {
    post(caf::actor_cast<journaled_actor<Protocol>>(child), delivery<Protocol>{brief, std::move(mail_)});
  }

  void refuse(error reason) override {
    std::visit(
        [&](auto& mail) {
          if constexpr (requires { mail.respond; }) mail.respond(std::unexpected{std::move(reason)});
        },
        mail_);
  }

 private:
  Protocol::mail mail_;
};

template <class Protocol>
void runtime::send(std::string name, Protocol::mail mail) const {
  post(shared().supervisor,
       route_mail{{Protocol::kind, std::move(name)}, std::make_shared<parcel_of<Protocol>>(std::move(mail))});
}

} // namespace holdfast
