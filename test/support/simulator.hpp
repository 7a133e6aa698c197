// The real runtime on CAF's deterministic scheduler, a simulated disk and a virtual clock.
// A seed decides the order of everything, so a run can be replayed.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "actors/runtime.hpp"
#include "persistence/database.hpp"
#include "test/support/simulated_disk.hpp"

namespace holdfast {

class simulator;

/// A piece of the world outside the gateway. It lives through crashes.
class world_part {
 public:
  virtual ~world_part() = default;
  /// Before each boot: fill in the services that this part provides.
  virtual void connect(edge& /*outside*/) {}
  virtual void booted() {}
  /// Just before the runtime is destroyed: end any actors that this part has spawned.
  virtual void going_down() {}
  /// The gateway's process is gone, and with it whatever ran inside.
  virtual void went_down(bool /*with_machine*/) {}
  virtual void observe(const gateway_event& /*event*/) {}
  virtual void health_changed(const gateway_health& /*health*/) {}
  /// Whether it has nothing more to do or to wait for.
  virtual bool is_finished() { return true; }
  /// At the end of a run: state what must hold, with GoogleTest's EXPECT.
  virtual void check() {}
};

enum class crash_kind { kill, power_loss };

class simulator {
 public:
  explicit simulator(std::uint64_t seed);
  simulator(const simulator&) = delete;
  ~simulator();

  /// `Part` is constructed from the simulator and the arguments. Add parts before the first boot.
  template <class Part, class... Arguments>
  Part& add(Arguments&&... arguments) {
    auto part = std::make_unique<Part>(*this, std::forward<Arguments>(arguments)...);
    return static_cast<Part&>(*parts_.emplace_back(std::move(part)));
  }

  /// Takes effect at once, also while the gateway runs.
  void configure(const std::function<void(policy&)>& edit);

  // -- For parts

  bool is_up() const { return gateway_ != nullptr && !disk.is_frozen(); }
  /// Only while `is_up`.
  runtime& gateway() { return *gateway_; }
  prometheus::Registry& metrics() { return *metrics_; }
  const latest<policy>& rules() const { return config_; }
  const gateway_health& health() const { return health_; }
  /// Reads what a client could ask for. Only while `is_up`.
  database& stored();

  /// Something happens in the world, whatever becomes of the gateway.
  void after(duration delay, std::function<void()> action);
  /// Something happens in the gateway's process, unless that has ended by then.
  void in_process(duration delay, std::function<void()> action);

  /// Wraps what the gateway calls. Each call is a crash point, and a dead gateway makes none.
  template <class Message, class Handler>
  sink<Message> boundary(Handler handler) {
    return [this, boot = boots_, handler = std::move(handler)](Message&& message) {
      if (boot != boots_ || !is_up()) return;
      cross_boundary();
      handler(std::move(message));
    };
  }
  /// Makes the present moment a crash point, for instance just after an effect.
  void cross_boundary() { ++boundaries_; }

  /// In [0, bound).
  int below(int bound) { return static_cast<int>(random_() % static_cast<std::uint64_t>(bound)); }
  wall_time now() const;
  duration elapsed() const { return elapsed_; }
  int boots() const { return boots_; }
  int crashes() const { return crashes_; }
  /// Crashes, and deaths of single actors.
  int faults() const { return crashes_ + actors_killed_; }

  // -- For scenarios

  void boot();
  /// The gateway stays down until `boot`, or until a run boots it.
  void crash(crash_kind kind = crash_kind::kill);
  /// Kills one journaled actor that has mail, if there is one.
  void kill_an_actor();
  void step_wall_clock(duration by) { wall_step_ += by; }
  /// Lets time pass while nothing gets to run, as in a stalled commit or while the gateway is down.
  void stall(duration span);

  /// Commits and boundaries so far.
  std::int64_t crash_points() const { return boundaries_ + disk.syncs(); }

  /// Runs until `stop` holds (true), or until the world and the gateway have nothing left to do (false).
  /// A gateway that is down or has stopped is booted. Work that never finishes fails the test.
  bool run_until(const std::function<bool()>& stop);
  /// Runs to the end, and checks every part and the store.
  void finish();

  simulated_disk disk;
  /// How much virtual time one `run_until` may take.
  duration patience = 3h;

 private:
  bool take_step();
  bool is_settled();
  void pass_time_to_next_event();
  void shut_down();

  std::mt19937_64 random_;
  latest<policy> config_;
  std::vector<std::unique_ptr<world_part>> parts_;
  std::multimap<duration, std::function<void()>> agenda_;
  std::unique_ptr<prometheus::Registry> metrics_;
  std::unique_ptr<runtime> gateway_;
  std::unique_ptr<database> reader_;
  gateway_health health_;
  duration elapsed_{};
  duration wall_step_{};
  int boots_{};
  int crashes_{};
  int actors_killed_{};
  std::int64_t boundaries_{};
};

/// Runs the world that `set_up` builds without a crash, then with one at each commit and boundary, and then
/// with a second one during each recovery. A failure prints the seed; HOLDFAST_SEED replays it.
void explore_crashes(const std::function<void(simulator&)>& set_up);

/// HOLDFAST_SEED, or else `usual`.
std::uint64_t simulation_seed(std::uint64_t usual = 1);

} // namespace holdfast
