// The room for waiting messages is shared by all sessions. Each request here leaves in the very moment at
// which the one before is answered, which a client can only approach.
#include <gtest/gtest.h>

#include "test/simulation/client.hpp"
#include "test/simulation/scenarios.hpp"

namespace holdfast {
namespace {

/// Two busy sessions, and room for one waiting message.
struct crowded_world {
  explicit crowded_world(std::uint64_t seed) : world(seed) {
    world.configure([](policy& config) { config.max_queued_bytes = 1; });
    world.boot();
    for (const auto* name : {"first", "second"}) send(name, name);
    world.run_until([this] { return admitted.size() == 2; });
  }

  void send(const std::string& session, const std::string& job, std::function<void()> then = [] {}) {
    model.plans[job] = {.thinking = 1min};
    world.gateway().request<session_protocol>(
        "agent:main:" + session, submit{.run = {job}, .blocks = {text_block{job_text(job)}}},
        [this, job, then = std::move(then)](const result<admission>& answer) {
          admitted[job] = answer.has_value();
          then();
        });
  }

  bool admits(const std::string& job) {
    world.run_until([&] { return admitted.contains(job); });
    return admitted.at(job);
  }

  std::map<std::string, bool> admitted;
  simulator world;
  simulated_model& model = world.add<simulated_model>();
};

void in_crowded_worlds(const std::function<void(crowded_world&)>& scenario) {
  for (std::uint64_t seed = simulation_seed(); seed < simulation_seed() + 10; ++seed) {
    SCOPED_TRACE(fmt::format("replay with HOLDFAST_SEED={}", seed));
    crowded_world gateway{seed};
    scenario(gateway);
  }
}

TEST(simulated_queues, a_message_has_taken_its_room_when_it_is_acknowledged) {
  in_crowded_worlds([](crowded_world& gateway) {
    gateway.send("first", "waits", [&] { gateway.send("second", "next"); });
    EXPECT_TRUE(gateway.admits("waits"));
    EXPECT_FALSE(gateway.admits("next"));
  });
}

TEST(simulated_queues, messages_that_come_together_do_not_take_the_same_room) {
  in_crowded_worlds([](crowded_world& gateway) {
    gateway.send("first", "one");
    gateway.send("second", "two");
    EXPECT_NE(gateway.admits("one"), gateway.admits("two"));
  });
}

TEST(simulated_queues, an_abort_has_given_the_room_back_when_it_is_acknowledged) {
  in_crowded_worlds([](crowded_world& gateway) {
    gateway.send("first", "waits");
    ASSERT_TRUE(gateway.admits("waits"));
    gateway.world.gateway().request<session_protocol>(
        "agent:main:first", abort_runs{run_id{"waits"}},
        [&](const result<std::vector<run_id>>& /*aborted*/) { gateway.send("second", "next"); });
    EXPECT_TRUE(gateway.admits("next"));
  });
}

TEST(simulated_queues, a_repeated_message_takes_no_room) {
  in_crowded_worlds([](crowded_world& gateway) {
    gateway.admitted.erase("first");
    gateway.send("first", "first", [&] { gateway.send("second", "next"); });
    EXPECT_TRUE(gateway.admits("first"));
    EXPECT_TRUE(gateway.admits("next"));
  });
}

TEST(simulated_queues, a_repeated_message_needs_no_room) {
  in_crowded_worlds([](crowded_world& gateway) {
    gateway.send("first", "waits");
    ASSERT_TRUE(gateway.admits("waits"));
    for (const auto* job : {"first", "waits"}) {
      gateway.admitted.erase(job);
      gateway.send("first", job);
      EXPECT_TRUE(gateway.admits(job)) << job;
    }
  });
}

} // namespace
} // namespace holdfast
