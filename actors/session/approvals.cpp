// An approval is a stage of its call's row, so it survives whatever the call survives.
#include <algorithm>

#include "actors/session/moves.hpp"
#include "actors/tools/permission.hpp"

namespace holdfast {

namespace {

permission permission_of(const session_step& s, const call_row& call) {
  const auto* agent = agent_policy_of(s);
  auto exec = agent ? agent->exec : exec_policy{.security = exec_security::deny};
  // Even `cat` can read the gateway's token, so what the owner trusts themselves with serves nobody else.
  const bool is_owner = s.state.turn->claim.owner;
  if (!is_owner) exec.allowlist.clear();
  auto needed = permission_for(exec, call.handler, call.arguments);
  needed.grantable = needed.grantable && is_owner;
  return needed;
}

bool is_granted(const session_step& s, const std::string& call) {
  return std::ranges::any_of(s.state.grants, [&](const grant_row& held) {
    return held.call == call && std::ranges::none_of(s.config.revoked_grants, [&](const grant_row& gone) {
             return gone.agent == held.agent && gone.call == call && gone.granted_at >= held.granted_at;
           });
  });
}

/// The approval moves to the call in one step, so that it never serves two.
bool use_kept_approval(session_step& s, open_call& call) {
  auto& kept = s.state.kept_approvals;
  const auto same = std::ranges::find_if(kept, [&](const call_row& approved) {
    return approved.handler == call.row.handler && approved.arguments == call.row.arguments;
  });
  if (same == kept.end()) return false;
  s.write(erase<call_row>(same->id));
  kept.erase(same);
  set_stage(s, call, call_stage::approved);
  return true;
}

/// A fence longer than any in the text, so that a command cannot pass for part of the prompt.
std::string fenced(const std::string& text) {
  std::string fence = "```";
  while (text.contains(fence)) fence += fence;
  return fmt::format("{0}\n{1}\n{0}", fence, text);
}

void ask_approval(session_step& s, open_call& call, const permission& needed) {
  call.row.approval_asked_at = s.now;
  call.row.approval_expires_at = s.now + s.config.approval_lifetime;
  set_stage(s, call, call_stage::awaiting_approval);
  call.approval_deadline = s.steady_now + s.config.approval_lifetime;
  s.note(call.row.turn, turn_event::approval_asked, call.row.name);
  s.publish(approval_requested{call.row});
  deliver(
      s, *s.state.turn,
      fmt::format(
          "This needs the owner's approval:\n{0}\nReply `/approve {1} allow-once`{2} or `/approve {1} deny`.",
          fenced(needed.text), call.row.id,
          needed.grantable ? fmt::format(", `/approve {} allow-always`", call.row.id) : ""),
      outbound_kind::status);
}

} // namespace

bool authorize_call(session_step& s, open_call& call) {
  const auto needed = permission_of(s, call.row);
  if (needed.outcome == permission::verdict::deny) {
    finish_call(s, call.row.id, needed.text, true);
    return false;
  }
  if (needed.outcome == permission::verdict::allow || call.row.stage == call_stage::approved ||
      (needed.grantable && is_granted(s, needed.text)) || use_kept_approval(s, call))
    return true;
  ask_approval(s, call, needed);
  return false;
}

void keep_approvals_of_lost_scripts(session_step& s) {
  for (const auto& call : s.state.calls)
    if (is_nested(call)) s.state.kept_approvals.push_back(call.row);
  std::erase_if(s.state.calls, is_nested);
}

void withdraw_approval(session_step& s, const call_row& call, std::string by) {
  s.publish(approval_resolved{call.id, call.session, approval_decision::deny, std::move(by)});
}

bool expire_approvals(session_step& s) {
  const auto expired = std::ranges::find_if(s.state.calls, [&](const open_call& call) {
    return call.approval_deadline && *call.approval_deadline <= s.steady_now;
  });
  if (expired == s.state.calls.end()) return false;
  withdraw_approval(s, expired->row, "expiry");
  expired->row.stage = call_stage::intended;
  fail_closed(
      s, fmt::format("the approval for a call to {} expired, so that call was not run", expired->row.name));
  return true;
}

result<done> settle_approval(session_step& s, const resolve_approval& decision) {
  auto* call = expire_approvals(s) ? nullptr : find_call(s.state, decision.call);
  if (!call || call->row.stage != call_stage::awaiting_approval)
    return failure(error_code::not_found,
                   "there is no such approval: it was decided, withdrawn or has expired");
  s.note(call->row.turn, turn_event::approval_resolved,
         fmt::format("{} by {}", name_of(decision.decision), decision.resolved_by));
  s.publish(approval_resolved{call->row.id, s.state.key, decision.decision, decision.resolved_by});
  if (decision.decision == approval_decision::deny) {
    const auto denied = call->row;
    finish_call(s, denied.id, "The user denied this call, so it was not run.", true);
    if (denied.parent && !s.state.live.script) refuse_lost_script(s, denied);
    return done{};
  }
  if (const auto needed = permission_of(s, call->row);
      needed.grantable && decision.decision == approval_decision::allow_always) {
    s.state.grants.push_back({agent_of(s.state.key), needed.text, s.now});
    s.write(put(s.state.grants.back()));
  }
  set_stage(s, *call, call_stage::approved);
  return done{};
}

result<done> decide(session_step& s, const resolve_approval& decision) {
  auto outcome = settle_approval(s, decision);
  advance(s);
  return outcome;
}

} // namespace holdfast
