#include "test/support/simulator.hpp"

#include <cstdlib>

#include <gtest/gtest.h>
#include <prometheus/registry.h>
#include <spdlog/spdlog.h>
#include <caf/actor_system.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include "actors/engine/interfaces.hpp"

namespace holdfast {

namespace {

constexpr auto database_file = "/simulated/holdfast.db";
constexpr wall_time first_day{std::chrono::sys_days{std::chrono::year{2030} / 1 / 7}};
constexpr std::int64_t most_steps = 2'000'000;
/// A crash loop takes no virtual time, so it needs a bound of its own.
constexpr int most_boots = 300;

caf::scheduler::test_coordinator& scheduler_of(runtime& gateway) {
  return static_cast<caf::scheduler::test_coordinator&>(gateway.system().scheduler());
}

bool has_open_work(database& db) {
  return db.query<int>(
               "SELECT EXISTS (SELECT 1 FROM turns WHERE outcome IS NULL) OR EXISTS (SELECT 1 FROM calls) "
               "OR EXISTS (SELECT 1 FROM handoffs) OR EXISTS (SELECT 1 FROM inputs) "
               "OR EXISTS (SELECT 1 FROM deliveries WHERE stage = 'queued') "
               "OR EXISTS (SELECT 1 FROM tasks WHERE ended_at IS NULL OR releasing)")
             .front() != 0;
}

} // namespace

simulator::simulator(std::uint64_t seed) : random_(seed) {
  spdlog::set_level(std::getenv("HOLDFAST_SEED") ? spdlog::level::debug : spdlog::level::off);
  configure([](policy& config) { config.agents[config.default_agent].model = "simulated/model"; });
}

simulator::~simulator() {
  shut_down();
}

void simulator::configure(const std::function<void(policy&)>& edit) {
  auto next = *config_.get();
  edit(next);
  config_.set(std::move(next));
}

database& simulator::stored() {
  if (!reader_) reader_ = std::make_unique<database>(database_file);
  return *reader_;
}

void simulator::after(duration delay, std::function<void()> action) {
  agenda_.emplace(elapsed_ + delay, std::move(action));
}

void simulator::in_process(duration delay, std::function<void()> action) {
  after(delay, [this, boot = boots_, action = std::move(action)] {
    if (boot == boots_ && is_up()) action();
  });
}

wall_time simulator::now() const {
  return first_day + elapsed_ + wall_step_;
}

void simulator::boot() {
  disk.thaw();
  ++boots_;
  health_ = {};
  metrics_ = std::make_unique<prometheus::Registry>();
  gateway_ = std::make_unique<runtime>(runtime_options{database_file, config_, *metrics_,
                                                       scheduling::deterministic, [this] { return now(); }});
  scheduler_of(*gateway_).clock().current_time = steady_time{24h + elapsed_};
  edge outside;
  for (const auto& part : parts_) part->connect(outside);
  outside.health = boundary<gateway_health>([this](gateway_health health) {
    health_ = std::move(health);
    for (const auto& part : parts_) part->health_changed(health_);
  });
  outside.events = [this, boot = boots_](const gateway_event& event) {
    if (boot != boots_ || !is_up()) return;
    for (const auto& part : parts_) part->observe(event);
  };
  gateway_->start(std::move(outside));
  for (const auto& part : parts_) part->booted();
}

void simulator::shut_down() {
  disk.freeze();
  reader_.reset();
  for (const auto& part : parts_) part->going_down();
  gateway_.reset();
}

void simulator::crash(crash_kind kind) {
  ++crashes_;
  shut_down();
  if (kind == crash_kind::power_loss) disk.lose_power(random_);
  for (const auto& part : parts_) part->went_down(kind == crash_kind::power_loss);
}

void simulator::kill_an_actor() {
  if (!is_up()) return;
  for (auto* job : scheduler_of(*gateway_).jobs) {
    auto* actor = dynamic_cast<caf::scheduled_actor*>(job);
    if (!actor || !enum_named<actor_kind>(actor->name())) continue;
    ++actors_killed_;
    return kill_actor(actor);
  }
}

void simulator::stall(duration span) {
  elapsed_ += span;
  if (gateway_) scheduler_of(*gateway_).clock().advance_time(span);
}

bool simulator::take_step() {
  auto& scheduler = scheduler_of(*gateway_);
  scheduler.clock().advance_time(0ms);
  const auto jobs = static_cast<int>(scheduler.jobs.size());
  const auto due = static_cast<int>(std::distance(agenda_.begin(), agenda_.upper_bound(elapsed_)));
  if (jobs + due == 0) return false;
  if (const int choice = below(jobs + due); choice < jobs) {
    std::swap(scheduler.jobs.front(), scheduler.jobs[choice]);
    scheduler.try_run_once();
  } else {
    agenda_.extract(std::next(agenda_.begin(), choice - jobs)).mapped()();
  }
  return true;
}

bool simulator::is_settled() {
  return health_.phase == gateway_phase::serving && !health_.storage_fault &&
         std::ranges::all_of(parts_, [](const auto& part) { return part->is_finished(); }) &&
         !has_open_work(stored());
}

void simulator::pass_time_to_next_event() {
  const auto& clock = scheduler_of(*gateway_).clock();
  auto span = agenda_.empty() ? patience : agenda_.begin()->first - elapsed_;
  if (clock.has_pending_timeout())
    span = std::min(span, std::chrono::ceil<duration>(clock.schedule().begin()->first - clock.now()));
  stall(span);
}

bool simulator::run_until(const std::function<bool()>& stop) {
  const auto give_up_at = elapsed_ + patience;
  for (std::int64_t steps = 0; steps < most_steps && boots_ < most_boots && elapsed_ <= give_up_at; ++steps) {
    if (gateway_ && disk.is_frozen()) crash(below(2) == 0 ? crash_kind::kill : crash_kind::power_loss);
    if (gateway_ && health_.phase == gateway_phase::stopped) {
      shut_down();
      for (const auto& part : parts_) part->went_down(false);
    }
    if (!gateway_) boot();
    if (stop()) return true;
    if (take_step()) continue;
    if (is_settled()) return false;
    pass_time_to_next_event();
  }
  ADD_FAILURE() << "the work never finished";
  return false;
}

void simulator::finish() {
  run_until([] { return false; });
  if (!is_up()) return;
  for (const auto& part : parts_) part->check();
  EXPECT_EQ(stored().query<std::string>("PRAGMA quick_check").front(), "ok");
}

std::uint64_t simulation_seed(std::uint64_t usual) {
  const char* given = std::getenv("HOLDFAST_SEED");
  return given ? std::stoull(given) : usual;
}

namespace {

/// Returns how many of the crashes happened before the work was done.
std::size_t run_with_crashes(const std::function<void(simulator&)>& set_up, std::uint64_t seed,
                             const std::vector<int>& gaps) {
  SCOPED_TRACE(fmt::format("replay with HOLDFAST_SEED={}; crashes after [{}] crash points", seed,
                           fmt::join(gaps, ", ")));
  simulator world{seed};
  set_up(world);
  std::size_t crashes = 0;
  for (const int gap : gaps) {
    world.run_until([] { return true; });
    const auto target = world.crash_points() + gap;
    if (!world.run_until([&] { return world.crash_points() >= target; })) break;
    world.crash(gap % 3 == 0 ? crash_kind::power_loss : crash_kind::kill);
    ++crashes;
  }
  world.finish();
  return crashes;
}

} // namespace

void explore_crashes(const std::function<void(simulator&)>& set_up) {
  const auto seed = simulation_seed();
  // Every pair of crash points is too slow for each change, so the second is sampled unless this is set.
  const bool every_pair = std::getenv("HOLDFAST_EVERY_PAIR") != nullptr;
  std::mt19937_64 random{seed};
  int first = 1;
  for (; !testing::Test::HasFailure() && run_with_crashes(set_up, seed, {first}) == 1; ++first) {
    if (every_pair) {
      for (int second = 1;
           !testing::Test::HasFailure() && run_with_crashes(set_up, seed, {first, second}) == 2;)
        ++second;
    } else {
      for (const int reach : {4, 12})
        run_with_crashes(set_up, seed, {first, 1 + static_cast<int>(random() % reach)});
    }
  }
  EXPECT_GT(first, 2) << "the scenario did nothing that a crash could interrupt";
}

} // namespace holdfast
