// A chat provider and the people in it. It judges by what they can see, and shares no code with the outbox.
#pragma once

#include <deque>
#include <string>

#include "test/simulation/client.hpp"

namespace holdfast {

struct chat_post {
  chat_route route;
  std::string body;
  std::string key;
  wall_time at;
};

struct chat_input {
  std::string job;
  delivery_claim claim;
  duration send_at{};
  bool acknowledged{};
};

/// What goes wrong with one send.
enum class send_fault { none, refused, lost_request, lost_answer, rejected };

/// The channel "chat", which splits a text at each "|".
class simulated_chat : public world_part {
 public:
  simulated_chat(simulator& world, simulated_model& model, settling settled_by);

  /// Someone who is not the owner writes in `home`.
  chat_input& say(const std::string& job, job_plan plan, reply_mode mode = reply_mode::automatic);

  /// How many posts have exactly this body.
  int count(std::string_view body) const;
  /// The resend notices, without a notice's own second try.
  std::vector<std::string> notices() const;
  session_key session() const { return {"agent:main:chat"}; }

  void connect(edge& outside) override;
  void booted() override { serve_next(); }
  bool is_finished() override;
  void check() override;

  const chat_route home{"chat", "room", "topic"};
  std::vector<chat_post> posts;
  /// For the next sends, in order.
  std::deque<send_fault> faults;
  /// So many of the next searches cannot be made.
  int failing_searches{};
  /// The provider never takes this body.
  std::string unacceptable;
  /// The channel is away until then.
  duration down_until{};

 private:
  void serve_next();
  void clear(const request_clearance& request);
  void send(const attempt_chunk& attempt);
  const chat_post* post_under(const std::string& key) const;

  simulator& world_;
  simulated_model& model_;
  settling settled_by_;
  std::deque<chat_input> inputs_;
};

} // namespace holdfast
