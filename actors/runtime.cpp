#include "actors/runtime.hpp"

#include <caf/actor_system.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/engine/factories.hpp"
#include "actors/engine/system_config.hpp"
#include "actors/journal/actor.hpp"
#include "actors/supervisor/actor.hpp"
#include "actors/supervisor/boot.hpp"
#include "messages/log.hpp"
#include "persistence/queries/runtime.hpp"

namespace holdfast {

namespace {

/// Enough for the breaker and the agents' restart budget.
constexpr std::int64_t boots_remembered = 64;

/// Puts this boot in front of `boots`.
restore_row record_boot(store& writer, std::vector<boot_row>& boots, wall_time now) {
  auto [boot, restore, changes] = plan_boot(writer.reader(), boots, now);
  boots.insert(boots.begin(), boot);
  changes.push_back(put(boot));
  if (const auto refused = writer.commit({&changes, 1}).front()) throw storage_error(refused->reason);
  return restore;
}

std::vector<address> unfinished_work(database& db) {
  auto work = handoff_receivers(db);
  for (const auto& factory : all_factories())
    for (auto& name : factory.unfinished(db)) work.push_back({factory.kind, std::move(name)});
  return work;
}

} // namespace

struct runtime::parts {
  parts(const runtime& owner, runtime_options options)
      : mode(options.mode),
        writer(options.database_file),
        unfinished(unfinished_work(writer.reader())),
        boots(recent_boots(writer.reader(), boots_remembered)),
        restore(record_boot(writer, boots, options.wall_clock())),
        serials(boots.front().id),
        metrics(options.metrics),
        config(mode),
        system(config),
        shared{owner, options.config, serials, metrics, queued_bytes, std::move(options.wall_clock),
               boots, restore} {}

  /// Puts a typed actor in front of one of the edge's services.
  template <class Request>
  void serve(sink<Request>& service) {
    using handle = accepts<Request>;
    const auto behave = [](handle::pointer, sink<Request> serve) -> handle::behavior_type {
      return {[serve = std::move(serve)](letter<Request>& next) {
        try {
          serve(std::move(next.content));
        } catch (const std::exception& fault) {
          log_scope{"supervisor"}.error("a request to the edge failed: {}", fault.what());
        }
      }};
    };
    // As an argument and not a capture: CAF dereferences null when it spawns a function without any.
    auto actor = system.spawn(behave, std::move(service));
    edge_actors.push_back(caf::actor_cast<caf::actor>(actor));
    service = [actor](Request request) { post(actor, std::move(request)); };
  }

  scheduling mode;
  store writer;
  std::vector<address> unfinished;
  std::vector<boot_row> boots;
  restore_row restore;
  serial_source serials;
  telemetry metrics;
  std::atomic<std::int64_t> queued_bytes;
  system_config config;
  caf::actor_system system;
  services shared;
  std::vector<caf::actor> edge_actors;
};

runtime::runtime(runtime_options options) try : parts_(std::make_unique<parts>(*this, std::move(options))) {
} catch (const storage_error&) {
  throw;
} catch (const std::exception& fault) {
  throw storage_error(
      fmt::format("the database cannot be read: {}; it has been left as it is", fault.what()));
}

runtime::~runtime() {
  if (!parts_->shared.journal) return;
  kill_actor(parts_->shared.journal);
  kill_actor(parts_->shared.supervisor);
  for (const auto& actor : parts_->edge_actors) kill_actor(actor);
  if (parts_->mode == scheduling::deterministic)
    static_cast<caf::scheduler::test_coordinator&>(parts_->system.scheduler()).run();
  parts_->system.await_all_actors_done();
  parts_->system.clock().cancel_all();
}

void runtime::start(edge outside) {
  auto& shared = parts_->shared;
  shared.outside = std::move(outside);
  parts_->serve(shared.outside.models);
  parts_->serve(shared.outside.tools);
  parts_->serve(shared.outside.hooks);
  parts_->serve(shared.outside.scripts);
  parts_->serve(shared.outside.channels);
  shared.journal = spawn_journal(parts_->system, shared, parts_->writer, parts_->mode);
  shared.supervisor = spawn_supervisor(parts_->system, shared, all_factories());
  post(shared.supervisor, alarm_due{});
  for (auto& owner : std::exchange(parts_->unfinished, {}))
    post(shared.supervisor, wake_for_handoffs{std::move(owner)});
}

void runtime::commit(std::vector<change> changes, sink<result<done>> then) const {
  post(shared().journal,
       commit_changes{std::move(changes), [respond = reply<done>{std::move(then)}](verdict refused) {
                        if (refused) return respond(failure(error_code::conflict, refused->reason));
                        respond(done{});
                      }});
}

void runtime::use_writer(std::function<bool(database&)> work, sink<result<bool>> then) const {
  const reply<bool> respond{std::move(then)};
  post(shared().journal,
       use_store{[work = std::move(work), respond](database& writer) { respond(work(writer)); },
                 [respond](std::string why) { respond(failure(error_code::unavailable, std::move(why))); }});
}

void runtime::status(sink<result<gateway_status>> then) const {
  post(shared().supervisor, ask<get_status>{{}, reply<gateway_status>{std::move(then)}});
}

void runtime::stop(stop_order order, sink<result<gateway_status>> then) const {
  post(shared().supervisor, ask<request_stop>{{std::move(order)}, reply<gateway_status>{std::move(then)}});
}

const boot_row& runtime::boot() const {
  return parts_->boots.front();
}

caf::actor_system& runtime::system() const {
  return parts_->system;
}

const services& runtime::shared() const {
  return parts_->shared;
}

} // namespace holdfast
