// The whole gateway, with a plugin linked in. Start it with `example_host gateway run`.
#include <app/plugins/embedding.hpp>

using namespace holdfast;

void set_up_greeter(plugin& self) {
  self.service.start = [&self] {
    // The key makes this one turn, however often the gateway restarts.
    self.gateway.send(submit_turn{.session = "greeter", .text = "Say hello.", .key = "hello"},
                      [&self](const result<turn_accepted>& turn) {
                        if (!turn) return self.log().warn("not accepted: {}", turn.error().message);
                        self.gateway.send(await_turn{turn->run}, [&self](const result<run_ended>& end) {
                          if (end) self.log().info("the greeting is: {}", end->text);
                        });
                      });
  };
}

int main(int argc, char** argv) {
  return run_with_plugins(argc, argv, {{"greeter", set_up_greeter}});
}
