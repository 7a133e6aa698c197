// A plugin's tools, providers and channel: what its answer, or the lack of one, means to the gateway.
#include "actors/plugins/host.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

tool_report tool_report_for(const tool_use& use, const result<std::string>& answer) {
  const auto& call = use.call;
  if (answer) return tool_finished{call.id, valid_utf8(*answer)};
  auto reason = valid_utf8(answer.error().message);
  const bool unseen = answer.error().code == error_code::restarting;
  // An earlier boot may have begun a keyed call, and the model would repeat it under another key.
  const bool in_doubt = answer.error().code == error_code::unavailable ||
                        (unseen && (use.look_first || call.effect == effect_class::keyed));
  if (in_doubt && call.effect != effect_class::replay_safe) return tool_unknown{call.id, std::move(reason)};
  return tool_finished{call.id, unseen ? "The call was not run: " + reason : std::move(reason), true};
}

/// A transcript holds valid UTF-8, and no result without its call.
result<model_answer> storable_answer(model_answer answer) {
  const auto mend = [](auto&... texts) { return ((texts = valid_utf8(texts)), ...), true; };
  for (auto& part : answer.blocks) {
    const bool allowed =
        std::visit(overloaded{[&](text_block& one) { return mend(one.text); },
                              [&](tool_call_block& one) { return mend(one.id, one.name, one.arguments); },
                              [&](provider_block& one) { return mend(one.origin, one.data); },
                              [](auto&) { return false; }},
                   part);
    if (!allowed)
      return failure(error_code::invalid, "an answer holds only text, tool calls and provider data");
  }
  return answer;
}

/// A send that the plugin never saw is safe to try again.
result<send_verdict> send_verdict_for(result<send_verdict> answer) {
  if (answer) answer->detail = valid_utf8(answer->detail);
  if (answer || answer.error().code != error_code::restarting) return answer;
  return send_verdict{send_result::not_sent, valid_utf8(answer.error().message)};
}

} // namespace

void plugin_host::use_tool(tool_use use, sink<tool_report> report) const {
  for (std::size_t index = 0; index < manifests_.size(); ++index) {
    const auto* tool = manifests_[index].find_tool(use.call.handler);
    if (!tool) continue;
    const tool_use known{.call = {.id = use.call.id, .effect = use.call.effect},
                         .look_first = use.look_first};
    use.progress = [report, id = use.call.id](const std::string& text) {
      report(tool_progress{id, valid_utf8(text)});
    };
    return put_question(
        index, "the tool " + tool->spec.name, tool->timeout, std::move(use),
        [known, report](const result<std::string>& answer) { report(tool_report_for(known, answer)); });
  }
  report(tool_report_for(use, failure(error_code::restarting, "no plugin has this tool")));
}

void plugin_host::ask_model(model_question question, sink<result<model_answer>> then) const {
  for (std::size_t index = 0; index < manifests_.size(); ++index) {
    const auto provider = manifests_[index].providers.find(question.provider);
    if (provider == manifests_[index].providers.end()) continue;
    return put_question(index, "the provider " + provider->first, provider->second, std::move(question),
                        [then = std::move(then)](result<model_answer> answer) {
                          then(std::move(answer).and_then(storable_answer));
                        });
  }
  then(failure(error_code::not_found, "no plugin adds the provider " + question.provider));
}

void plugin_host::serve_channel(std::size_t plugin, channel_request request) const {
  plugin_call call{.plugin = plugin, .what = "its channel", .timeout = manifests_[plugin].timeout};
  const auto pass_on = [&]<class Request, class Answer>(Request& asked, sink<result<Answer>> then) {
    call_plugin(std::move(call), std::move(then), [&](reply<Answer> respond, ticket /*id*/) {
      asked.respond = std::move(respond);
      return channel_request{std::move(asked)};
    });
  };
  std::visit(overloaded{
                 [&](start_channel& start) { line_->send(switch_channel{plugin, std::move(start)}); },
                 [&](stop_receiving&) { line_->send(switch_channel{plugin}); },
                 [&](show_typing& typing) {
                   call.mail = channel_request{std::move(typing)};
                   line_->send(std::move(call));
                 },
                 [&](fetch_file& fetch) { pass_on(fetch, sink<result<std::string>>{fetch.respond}); },
                 [&](auto& chunk) {
                   pass_on(chunk,
                           sink<result<send_verdict>>{[respond = chunk.respond](result<send_verdict> answer) {
                             respond(send_verdict_for(std::move(answer)));
                           }});
                 },
             },
             request);
}

} // namespace holdfast
