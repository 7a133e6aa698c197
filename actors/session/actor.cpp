#include "actors/engine/factories.hpp"
#include "actors/engine/journaled.hpp"
#include "actors/session/rules.hpp"

namespace holdfast {

namespace {

struct session_machine {
  using protocol = session_protocol;
  using state = session_state;
  using effect = session_effect;

  static state load(database& db, const std::string& name) {
    return restore_session({name}, load_session(db, {name}));
  }

  static std::vector<std::string> unfinished(database& db) { return unfinished_sessions(db); }

  static activity activity_of(const state& current, gateway_phase phase) {
    return holdfast::activity_of(current, phase);
  }

  static void perform(const services& shared, const std::string& name, effect next) {
    const auto request = [&]<class Request>(const auto& service, Request& wanted) {
      if constexpr (requires { wanted.report; }) shared.direct_reports<protocol>(wanted.report, name);
      service(std::move(wanted));
    };
    std::visit(overloaded{
                   [&](call_model& call) { request(shared.outside.models, call); },
                   [&](cancel_model& cancel) { request(shared.outside.models, cancel); },
                   [&](tool_request& call) { request(shared.outside.tools, call); },
                   [&](call_reply_hook& call) { request(shared.outside.hooks, call); },
                   [&](ask_session_owner& call) { request(shared.outside.hooks, call); },
                   [&](run_script& script) { request(shared.outside.scripts, script); },
                   [&](resume_script& script) { request(shared.outside.scripts, script); },
                   [&](answer_script& answer) { request(shared.outside.scripts, answer); },
                   [&](end_script& script) { request(shared.outside.scripts, script); },
                   [&](stop_order& order) { shared.runtime.stop(std::move(order), [](const auto&) {}); },
               },
               next);
  }
};

} // namespace

template void runtime::send<session_protocol>(std::string, session_protocol::mail) const;

actor_factory session_factory() {
  return factory_of<session_machine>();
}

} // namespace holdfast
