// Crashes the gateway at every commit and every call, and again during each recovery.
#include <gtest/gtest.h>
#include <test/kit/plugins.hpp>

using namespace holdfast;

void set_up_notes(plugin& self);

TEST(notes, one_request_saves_one_note_wherever_the_gateway_crashes) {
  const auto folder = std::filesystem::current_path() / "test-notes";
  explore_crashes([&](simulator& world) {
    std::filesystem::remove_all(folder);
    const chat_world chat{world};
    world.add<simulated_plugins>().load("notes", set_up_notes, {{"folder", folder.string()}});

    chat.client.say("remember", {.steps = {{{"save_note", {{"text", "Buy milk."}}}}}});
    world.add<final_check>(
        [&] { EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder}, {}), 1); });
  });
}
