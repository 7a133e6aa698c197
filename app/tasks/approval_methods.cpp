// `exec.approval.*`, and their events.
#include "actors/tools/arguments.hpp"
#include "actors/tools/permission.hpp"
#include "app/gateway/context.hpp"
#include "app/io/crypto.hpp"
#include "config/settings.hpp"
#include "persistence/queries/approvals.hpp"

namespace holdfast {

namespace {

struct resolve_params {
  std::string id;
  std::optional<approval_decision> decision;
};
BOOST_DESCRIBE_STRUCT(resolve_params, (), (id, decision))

struct revoke_params {
  std::string grant_id;
};
BOOST_DESCRIBE_STRUCT(revoke_params, (), (grant_id))

struct revocations {
  std::vector<grant_row> grants;
};

json::value acknowledgement(done /*committed*/) {
  return json::object{{"ok", true}};
}

std::string wire_name(approval_decision decision) {
  std::string name{name_of(decision)};
  std::ranges::replace(name, '_', '-');
  return name;
}

json::value approval_shape(const call_row& call, const settings& config) {
  const auto* agent = config.agent(agent_of(call.session));
  // The policy may have changed since it asked; this one asks about everything.
  const auto what = permission_for({.ask = exec_ask::always}, call.handler, call.arguments).text;
  json::array decisions{"allow-once", "deny"};
  if (agent && permission_for(agent->exec, call.handler, call.arguments).grantable)
    decisions.emplace(decisions.begin() + 1, "allow-always");
  json::object request{{"command", what},
                       {"host", "gateway"},
                       {"agentId", agent_of(call.session).value},
                       {"sessionKey", call.session.value},
                       {"runId", call.run.value},
                       {"toolCallId", call.block_id},
                       {"allowedDecisions", std::move(decisions)}};
  const std::string workdir{text_argument(call.arguments, "workdir")};
  if (agent)
    request.emplace("cwd", (workdir.empty() ? agent->workspace
                                            : resolve_path(workdir, config.paths.home, agent->workspace))
                               .string());
  return json::object{{"id", to_json(call.id)},
                      {"request", std::move(request)},
                      {"createdAtMs", to_json(call.approval_asked_at)},
                      {"expiresAtMs", to_json(call.approval_expires_at)}};
}

void list_approvals(gateway_context& gateway, no_params /*none*/, const method_call& call) {
  gateway.pool.query(
      [config = gateway.config.get()](database& db) -> json::value {
        json::array pending;
        for (const auto& waiting : pending_approvals(db)) pending.push_back(approval_shape(waiting, *config));
        return pending;
      },
      call);
}

void resolve(gateway_context& gateway, const resolve_params& params, const method_call& call) {
  if (!params.decision)
    return call.refuse({error_code::invalid, "decision must be allow-once, allow-always or deny"});
  const auto conclude = [call](const result<done>& outcome) {
    if (outcome || outcome.error().code != error_code::not_found)
      return call(outcome.transform(acknowledgement));
    call.refuse(
        {error_code::not_found, "no approval with that id is pending: it is unknown, decided or expired"},
        {{"reason", "APPROVAL_NOT_FOUND"}});
  };
  const resolve_approval order{from_json<call_id>(json::value(params.id)).value_or(call_id{}),
                               *params.decision, call.from()->name()};
  gateway.pool.query([id = order.call](database& db) { return pending_approval(db, id); },
                     [&gateway, order, conclude](const result<std::optional<call_row>>& found) {
                       if (!found) return conclude(std::unexpected{found.error()});
                       if (!*found) return conclude(failure(error_code::not_found, {}));
                       gateway.actors.request<session_protocol>((*found)->session.value, order, conclude);
                     });
}

std::string id_of(const grant_row& grant) {
  return to_hex(sha256(grant.agent.value + '\n' + grant.call)).substr(0, 12);
}

void list_grants(gateway_context& gateway, no_params /*none*/, const method_call& call) {
  gateway.pool.query(
      [](database& db) -> json::value {
        json::array grants;
        for (const auto& grant : all_grants(db))
          grants.push_back(json::object{{"grantId", id_of(grant)},
                                        {"agentId", grant.agent.value},
                                        {"command", grant.call},
                                        {"createdAtMs", to_json(grant.granted_at)}});
        return json::object{{"grants", std::move(grants)}};
      },
      call);
}

void revoke_grant(gateway_context& gateway, const revoke_params& params, const method_call& call) {
  gateway.pool.query(all_grants, [&gateway, params, call](const result<std::vector<grant_row>>& grants) {
    if (!grants) return call.refuse(grants.error());
    const auto grant = std::ranges::find(*grants, params.grant_id, id_of);
    if (grant == grants->end()) return call.refuse({error_code::not_found, "there is no grant with that id"});
    gateway.get<revocations>().grants.push_back(*grant);
    gateway.recompute_policy();
    gateway.actors.commit({erase<grant_row>(grant->agent, grant->call)}, call.answer_with(acknowledgement));
  });
}

void announce(const gateway_context& gateway, const gateway_event& event) {
  if (const auto* asked = std::get_if<approval_requested>(&event))
    gateway.broadcast("exec.approval.requested", approval_shape(asked->call, *gateway.config.get()),
                      scope::approvals);
  if (const auto* resolved = std::get_if<approval_resolved>(&event))
    gateway.broadcast("exec.approval.resolved",
                      json::object{{"id", to_json(resolved->call)},
                                   {"decision", wire_name(resolved->decision)},
                                   {"resolvedBy", resolved->resolved_by},
                                   {"ts", to_json(wall_now())}},
                      scope::approvals);
}

} // namespace

void install_approval_methods(gateway_context& gateway) {
  const auto with_gateway = [&](auto* handler) { return std::bind_front(handler, std::ref(gateway)); };
  gateway.methods.add<no_params>("exec.approval.list", scope::approvals, with_gateway(list_approvals));
  gateway.methods.add<resolve_params>("exec.approval.resolve", scope::approvals, with_gateway(resolve));
  gateway.methods.add<no_params>("exec.grants.list", scope::approvals, with_gateway(list_grants));
  gateway.methods.add<revoke_params>("exec.grants.revoke", scope::approvals, with_gateway(revoke_grant));

  gateway.on_policy.add(
      [&revoked = gateway.keep<revocations>()](policy& rules) { rules.revoked_grants = revoked.grants; });
  gateway.events.insert(gateway.events.end(), {"exec.approval.requested", "exec.approval.resolved"});
  gateway.on_event.add(with_gateway(announce));
}

} // namespace holdfast
