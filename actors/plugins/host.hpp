// Every plugin behind one plain interface, the same in production and on the deterministic scheduler.
#pragma once

#include "actors/plugins/keeper.hpp"

namespace holdfast {

/// Between `start` and `stop`, every method is safe on any thread. Each answer comes once, within a deadline,
/// on an actor's thread. What is asked before `start` waits for it.
class plugin_host {
 public:
  /// Runs each set-up. Hooks are called in the order of `sources`. Throws `plugin_error`.
  plugin_host(plugin_surroundings around, std::vector<plugin_source> sources);
  plugin_host(const plugin_host&) = delete;
  ~plugin_host() { stop(); }

  /// After the runtime has started. Without plugins it starts nothing.
  void start();
  /// Before the runtime is destroyed. Open calls are never answered, as after a crash.
  void stop();

  std::span<const plugin_manifest> manifests() const { return manifests_; }
  plugin_status status(std::size_t plugin) const;
  /// Adds hooks and owners. Tools and channels come through their own hosts.
  void add_to(policy& rules) const;
  bool has(hook_kind hook) const { return next_with(hook, 0).has_value(); }

  void publish(const gateway_event& event) const;
  void health_changed(const gateway_health& health) const;

  // hook_chains.cpp

  void serve(hook_request request) const;
  /// Answers with a refusal, or with nothing if every guard has let the call pass.
  void guard(const call_row& call, sink<std::optional<std::string>> then) const;
  void review(const call_row& call, tool_finished outcome, sink<tool_finished> then) const;

  // capabilities.cpp

  /// Reports any `tool_progress`, and then `tool_finished` or `tool_unknown`.
  void use_tool(tool_use use, sink<tool_report> report) const;
  void ask_model(model_question question, sink<result<model_answer>> then) const;
  void serve_channel(std::size_t plugin, channel_request request) const;

 private:
  /// The first plugin from `from` on that has the hook.
  std::optional<std::size_t> next_with(hook_kind hook, std::size_t from) const;
  void offer_turn(std::size_t from, call_reply_hook call) const;
  void ask_owner(ask_session_owner call) const;
  void guard_from(std::size_t from, call_row call, sink<std::optional<std::string>> then) const;
  void review_from(std::size_t from, call_row call, tool_finished outcome, sink<tool_finished> then) const;

  /// Sends `call` with the mail that `make_mail` builds around a reply.
  template <class Answer, class MakeMail>
  void call_plugin(plugin_call call, sink<result<Answer>> then, MakeMail make_mail) const {
    // The keeper owns `then`, so a plugin that keeps its reply for ever keeps nothing of the gateway's.
    const auto kept = std::make_shared<sink<result<Answer>>>(std::move(then));
    call.id = line_->new_ticket();
    call.fail = [kept](error why) { (*kept)(std::unexpected{std::move(why)}); };
    auto pass_on = [line = line_, plugin = call.plugin, id = call.id,
                    to = kept.get()](result<Answer> answer) {
      // Only the keeper can vouch that a call never began.
      if (!answer && answer.error().code == error_code::restarting)
        answer.error().code = error_code::unavailable;
      line->send(call_answered{plugin, id,
                               [to, answer = std::move(answer)]() mutable { (*to)(std::move(answer)); }});
    };
    call.mail = make_mail(reply<Answer>{std::move(pass_on)}, call.id);
    line_->send(std::move(call));
  }

  template <class Question>
  void put_question(std::size_t plugin, std::string what, duration timeout, Question question,
                    sink<result<typename Question::response>> then) const {
    plugin_call call{.plugin = plugin, .what = std::move(what), .timeout = timeout};
    if constexpr (requires { question.progress; }) {
      call.cancelled = question.cancelled;
      call.progress = std::move(question.progress);
    }
    call_plugin(std::move(call), std::move(then), [&](auto respond, [[maybe_unused]] ticket id) {
      if constexpr (requires { question.progress; })
        question.progress = [line = line_, plugin, id](std::string text) {
          line->send(call_progressed{plugin, id, std::move(text)});
        };
      return ask<Question>{std::move(question), std::move(respond)};
    });
  }

  plugin_surroundings around_;
  std::shared_ptr<keeper_line> line_ = std::make_shared<keeper_line>();
  std::vector<plugin_manifest> manifests_;
  /// Until the start.
  std::vector<kept_plugin> set_up_;
  std::optional<plugin_actors> actors_;
};

} // namespace holdfast
