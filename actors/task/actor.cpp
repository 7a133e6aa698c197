#include "actors/engine/factories.hpp"
#include "actors/engine/journaled.hpp"
#include "actors/task/rules.hpp"
#include "persistence/queries/tasks.hpp"

namespace holdfast {

namespace {

struct task_machine {
  using protocol = task_protocol;
  using state = task_state;
  using effect = tool_request;

  static state load(database& db, const std::string& name) {
    const auto id = from_json<task_id>(json::value(name));
    return {.row = id ? find_task(db, *id) : std::nullopt};
  }

  static std::vector<std::string> unfinished(database& db) { return unfinished_tasks(db); }

  static activity activity_of(const state& current, gateway_phase phase) {
    return holdfast::activity_of(current, phase);
  }

  static void perform(const services& shared, const std::string& name, effect request) {
    shared.direct_reports<protocol>(request.report, name);
    shared.outside.tools(std::move(request));
  }
};

} // namespace

template void runtime::send<task_protocol>(std::string, task_protocol::mail) const;

actor_factory task_factory() {
  return factory_of<task_machine>();
}

} // namespace holdfast
