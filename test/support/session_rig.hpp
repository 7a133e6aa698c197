// Drives a session's rules by hand, over a real store in memory. `restart` is a crash and a boot.
#pragma once

#include <gtest/gtest.h>

#include "actors/session/rules.hpp"
#include "persistence/queries/runtime.hpp"
#include "persistence/store.hpp"
#include "test/support/ignorable.hpp"

namespace holdfast {

class session_rig {
 public:
  explicit session_rig(std::string key = "agent:main:main") : state{.key = {std::move(key)}} { offer({}); }

  /// Sets the agent's tools, which need no approval.
  void offer(std::vector<tool_spec> tools) {
    config.agents[config.default_agent] = {
        .model = "test/model",
        .tools = std::make_shared<const std::vector<tool_spec>>(std::move(tools)),
        .exec = {exec_security::full, exec_ask::off}};
  }

  /// Decides and commits. `effects` and `events` are then this event's.
  template <class Event>
  auto feed(const Event& event, bool permit = false) {
    session_step next{state,
                      {now, steady_now, config, *serials_, lease_, phase, permit, handed_off, may_restart,
                       all_queued_bytes}};
    const auto commit = [&] {
      EXPECT_FALSE(db.commit({&next.changes, 1}).front());
      effects = std::move(next.effects);
      events = std::move(next.events);
    };
    if constexpr (std::is_void_v<decltype(decide(next, event))>) {
      decide(next, event);
      commit();
    } else {
      auto answer = decide(next, event);
      commit();
      return ignorable{std::move(answer)};
    }
  }

  ignorable<result<admission>> say(std::string text) {
    return feed(
        submit{
            .run = {fmt::format("run{}", ++runs_)}, .blocks = {text_block{std::move(text)}}, .claim = claim},
        true);
  }

  void answer(std::vector<block> blocks) {
    feed(model_finished{.call = state.live.model.value().id, .blocks = std::move(blocks)});
  }
  void answer(std::string text) { answer({text_block{std::move(text)}}); }
  void call(std::string tool, std::string arguments = "{}") {
    answer({tool_call_block{"", std::move(tool), std::move(arguments)}});
  }

  void restart() {
    serials_ = std::make_unique<serial_source>(boot_id{++boots_});
    lease_ = {serials_->next()};
    phase = gateway_phase::serving;
    state = restore_session(state.key, load_session(db.reader(), state.key));
    feed(restored{});
  }
  void grant_slot() { feed(ticked{}, true); }

  void pass(duration span) {
    now += span;
    steady_now += span;
  }

  template <class Effect>
  std::vector<Effect> acted() const {
    return only<Effect>(effects);
  }
  template <class Event>
  std::vector<Event> published() const {
    return only<Event>(events);
  }
  template <class Message>
  std::vector<Message> handed_to(const address& receiver) {
    std::vector<Message> messages;
    for (const auto& row : handoffs_for(db.reader(), receiver, 100))
      if (auto message = from_json<std::variant<Message>>(row.payload))
        messages.push_back(std::get<0>(*message));
    return messages;
  }

  std::vector<entry> history() {
    return entries_before(db.reader(), state.row.value().transcript, 1'000'000, 1'000'000);
  }
  std::string last_text() { return text_of(history().back().blocks); }
  turn_row turn(int number = 1) {
    return find_turn(db.reader(), run_id{fmt::format("run{}", number)}).value();
  }

  store db{":memory:"};
  session_state state;
  policy config;
  delivery_claim claim{.source = turn_source::client, .owner = true};
  gateway_phase phase = gateway_phase::serving;
  bool handed_off = false;
  bool may_restart = true;
  std::int64_t all_queued_bytes = 0;
  wall_time now{1'000'000h};
  steady_time steady_now{1h};
  std::vector<session_effect> effects;
  std::vector<gateway_event> events;

 private:
  template <class Wanted, class Variant>
  static std::vector<Wanted> only(const std::vector<Variant>& all) {
    std::vector<Wanted> found;
    for (const auto& item : all)
      if (const auto* wanted = std::get_if<Wanted>(&item)) found.push_back(*wanted);
    return found;
  }

  std::int64_t boots_ = 1;
  int runs_ = 0;
  std::unique_ptr<serial_source> serials_ = std::make_unique<serial_source>(boot_id{1});
  lease_id lease_{serials_->next()};
};

} // namespace holdfast
