// A hook that echoes. For "trips N" it first makes N round trips to the gateway, and says how long each took.
#include "messages/plugin.hpp"

namespace holdfast {
namespace {

void make_trips(const plugin& self, int left, const std::function<void()>& then) {
  if (left == 0) return then();
  self.gateway.send(wait_for{},
                    [&self, left, then](const result<done>&) { make_trips(self, left - 1, then); });
}

void set_up(plugin& self) {
  self.timeout = 10min;
  self.before_agent_reply = [&self](const incoming_turn& turn, const reply<reply_verdict>& respond) {
    if (!turn.text.starts_with("trips ")) return respond(reply_verdict{true, turn.text});
    const int trips = std::stoi(turn.text.substr(turn.text.find(' ')));
    make_trips(self, trips, [respond, trips, began = std::chrono::steady_clock::now()] {
      const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - began;
      respond(reply_verdict{true, std::to_string(taken.count() / trips)});
    });
  };
}

} // namespace
} // namespace holdfast

HOLDFAST_PLUGIN(holdfast::set_up)
