// A client with an outbox, and the oracle of the promise. It judges by what a client can see (replies, events
// and history) and by the world's count of effects, and shares no code with the rules.
#pragma once

#include <deque>
#include <string>

#include "test/simulation/tools.hpp"

namespace holdfast {

/// How a message may end, besides with its answer.
struct tolerance {
  /// A crash at the wrong moment may end it in the resend notice.
  bool notice{};
  /// It may be aborted, merged into another turn or silenced.
  bool no_answer{};
};

struct client_message {
  std::string job;
  std::string session = "main";
  duration send_at{};
  tolerance may;
  delivery_claim claim{.source = turn_source::client, .owner = true};
  turn_options options;

  bool acknowledged{};
  bool in_flight{};
  int endings_seen{};

  session_key key() const { return {"agent:main:" + session}; }
};

/// Everything in the session's history, oldest first.
std::vector<entry> history_of(simulator& world, const session_key& key);
/// How many of the entries have this source and hold `text`.
int count_entries(const std::vector<entry>& history, provenance source, std::string_view text);

class simulated_client : public world_part {
 public:
  simulated_client(simulator& world, simulated_model& model, simulated_tools& tools)
      : world_(world), model_(model), tools_(tools) {}

  /// Each session's messages are sent in order, each once the one before is acknowledged.
  client_message& say(const std::string& job, job_plan plan = {});

  void booted() override;
  void went_down(bool with_machine) override;
  void observe(const gateway_event& event) override;
  bool is_finished() override;
  void check() override;

  /// How it answers approvals, and how long it takes. With no decision it lets them expire.
  std::optional<approval_decision> approves = approval_decision::allow_once;
  duration approval_delay = 50ms;

 private:
  void send_due();
  void send(client_message& message);
  void approve(const call_row& call);
  void check_message(const client_message& message, const std::vector<entry>& history);
  void check_tasks();

  simulator& world_;
  simulated_model& model_;
  simulated_tools& tools_;
  std::deque<client_message> messages_;
};

/// The usual world.
struct chat_world {
  explicit chat_world(simulator& world)
      : model(world.add<simulated_model>()),
        tools(world.add<simulated_tools>()),
        client(world.add<simulated_client>(model, tools)) {}

  simulated_model& model;
  simulated_tools& tools;
  simulated_client& client;
};

/// Adds one more thing that must hold at the end of each run.
class final_check : public world_part {
 public:
  final_check(simulator& /*world*/, std::function<void()> check) : check_(std::move(check)) {}
  void check() override { check_(); }

 private:
  std::function<void()> check_;
};

} // namespace holdfast
