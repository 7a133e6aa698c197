#include "actors/engine/factories.hpp"
#include "actors/engine/journaled.hpp"
#include "actors/scheduler/rules.hpp"
#include "persistence/queries/jobs.hpp"

namespace holdfast {

namespace {

struct scheduler_machine {
  using protocol = scheduler_protocol;
  using state = scheduler_state;
  using effect = find_route;

  static state load(database& db, const std::string& /*name*/) {
    state loaded;
    for (auto& row : all_jobs(db)) {
      auto& job = loaded.jobs[row.id];
      job.row = std::move(row);
    }
    for (auto& row : spent_sessions(db)) loaded.spent_sessions.insert(std::move(row));
    return loaded;
  }

  static std::vector<std::string> unfinished(database& db) {
    if (!has_scheduled_work(db)) return {};
    return {scheduler_name};
  }

  static activity activity_of(const state& current, gateway_phase phase) {
    return holdfast::activity_of(current, phase);
  }

  static void perform(const services& shared, const std::string& name, const effect& wanted) {
    sink<route_found> report;
    shared.direct_reports<protocol>(report, name);
    // After a failure, the next tick asks again.
    post(shared.journal,
         use_store{[report, wanted](database& db) {
                     report({wanted.job, wanted.run, latest_direct_route(db, wanted.agent, wanted.channel)});
                   },
                   [](const std::string& why) {
                     log_scope{"cron"}.warn("a job's chat cannot be looked up: {}", why);
                   }});
  }
};

} // namespace

template void runtime::send<scheduler_protocol>(std::string, scheduler_protocol::mail) const;

actor_factory scheduler_factory() {
  return factory_of<scheduler_machine>();
}

} // namespace holdfast
