// Each hook goes from plugin to plugin. Any of them may be a guard, so one that gives no verdict fails
// closed.
#include "actors/plugins/host.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// The keeper's errors name the plugin, but its own do not.
std::string no_verdict(const plugin_manifest& plugin, const error& why) {
  const auto subject = "the plugin " + plugin.name;
  if (why.message.starts_with(subject)) return valid_utf8(why.message);
  log_scope{"plugins"}.error("{} gave no verdict: {}", subject, why.message);
  return subject + " gave no verdict";
}

} // namespace

void plugin_host::serve(hook_request request) const {
  std::visit(overloaded{[this](call_reply_hook& call) { offer_turn(0, std::move(call)); },
                        [this](ask_session_owner& call) { ask_owner(std::move(call)); }},
             request);
}

void plugin_host::offer_turn(std::size_t from, call_reply_hook call) const {
  const auto index = next_with(hook_kind::before_agent_reply, from);
  if (!index) return call.report(hook_finished{call.turn.id});
  incoming_turn question{{call.turn.session, call.turn.run}, call.turn.claim, call.body};
  put_question(*index, "its before_agent_reply hook", manifests_[*index].timeout, std::move(question),
               [this, index, call = std::move(call)](const result<reply_verdict>& verdict) mutable {
                 if (verdict && !verdict->handled) return offer_turn(*index + 1, std::move(call));
                 hook_finished finished{.turn = call.turn.id, .handled = verdict.has_value()};
                 if (!verdict)
                   finished.fault = no_verdict(manifests_[*index], verdict.error());
                 else if (auto text = valid_utf8(verdict->reply.value_or("")); !trim(text).empty())
                   finished.reply = std::move(text);
                 call.report(std::move(finished));
               });
}

void plugin_host::ask_owner(ask_session_owner call) const {
  const auto decided = [turn = call.turn.id,
                        report = std::move(call.report)](const result<owner_choice>& choice) {
    report(owner_decided{turn, choice.value_or(owner_choice::fail_closed)});
  };
  const auto owner = std::ranges::find(manifests_, call.turn.claim.plugin, &plugin_manifest::name);
  if (owner == manifests_.end() || !owner->owned_prefix) return decided(owner_choice::fail_closed);
  put_question(owner - manifests_.begin(), "the recovery of its session", owner->timeout,
               interrupted_turn{std::move(call.turn)}, decided);
}

void plugin_host::guard(const call_row& call, sink<std::optional<std::string>> then) const {
  guard_from(0, call, std::move(then));
}

void plugin_host::guard_from(std::size_t from, call_row call, sink<std::optional<std::string>> then) const {
  const auto index = next_with(hook_kind::before_tool_call, from);
  if (!index) return then(std::nullopt);
  pending_tool_call question{call};
  put_question(
      *index, "its before_tool_call hook", manifests_[*index].timeout, std::move(question),
      [this, index, call = std::move(call),
       then = std::move(then)](const result<tool_verdict>& verdict) mutable {
        const auto& plugin = manifests_[*index];
        if (!verdict)
          return then(fmt::format("The call was not run, because {}.", no_verdict(plugin, verdict.error())));
        if (!verdict->refusal) return guard_from(*index + 1, std::move(call), std::move(then));
        then(fmt::format("The plugin {} refused the call: {}", plugin.name, valid_utf8(*verdict->refusal)));
      });
}

void plugin_host::review(const call_row& call, tool_finished outcome, sink<tool_finished> then) const {
  review_from(0, call, std::move(outcome), std::move(then));
}

void plugin_host::review_from(std::size_t from, call_row call, tool_finished outcome,
                              sink<tool_finished> then) const {
  const auto index = next_with(hook_kind::after_tool_call, from);
  if (!index) return then(std::move(outcome));
  finished_tool_call question{call, {outcome.text, outcome.is_error}};
  put_question(*index, "its after_tool_call hook", manifests_[*index].timeout, std::move(question),
               [this, index, call = std::move(call), outcome = std::move(outcome),
                then = std::move(then)](const result<tool_outcome>& changed) mutable {
                 // A hook cannot see images, so one that changes or withholds the text withholds them too.
                 if (!changed || changed->text != outcome.text) outcome.attachments.clear();
                 if (!changed) {
                   outcome.text = fmt::format("The call ran, but its result is withheld, because {}.",
                                              no_verdict(manifests_[*index], changed.error()));
                   return then(std::move(outcome));
                 }
                 outcome.text = valid_utf8(changed->text);
                 outcome.is_error = changed->is_error;
                 review_from(*index + 1, std::move(call), std::move(outcome), std::move(then));
               });
}

} // namespace holdfast
