#include "app/openai_endpoint/auxiliary_request.hpp"

#include "app/io/json_fields.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

void forward_model_report(completion_response& response, const model_report& report) {
  if (const auto* failed = std::get_if<model_failed>(&report))
    return response.on_end({.outcome = turn_outcome::failed, .text = failed->message});
  const auto* answer = std::get_if<model_finished>(&report);
  if (!answer) return;
  if (answer->cut_short) response.mark_truncated();
  auto text = text_of(answer->blocks);
  if (trim(text).empty())
    return response.on_end({.outcome = turn_outcome::failed, .text = "the model's answer has no text"});
  response.on_end({.outcome = turn_outcome::answered, .text = std::move(text), .usage = answer->usage});
}

} // namespace

bool is_open_webui_task_prompt(const json::value& body) {
  const auto& messages = list_at(body, "messages");
  // A system prompt that is set on the model comes first.
  const auto is_system = [](const json::value& message) { return text_at(message, "role") == "system"; };
  if (flag_at(body, "stream") || messages.empty() ||
      !std::all_of(messages.begin(), messages.end() - 1, is_system))
    return false;
  const auto* prompt = value_at(messages.back(), "content").if_string();
  return prompt && prompt->starts_with("### Task:\n") && trim(*prompt).ends_with("</chat_history>");
}

void answer_auxiliary_request(gateway_context& gateway, completion_request request,
                              const std::shared_ptr<web_exchange>& exchange) {
  const auto response = std::make_shared<completion_response>(gateway.io, gateway.pool, request, exchange);
  // With the default claim, the system prompt leaves out the owner's memory.
  call_model call{.session = request.session,
                  .run = request.run,
                  .options = std::move(request.options),
                  .tools = std::make_shared<const std::vector<tool_spec>>()};
  for (auto& message : request.messages)
    call.context.push_back(std::make_shared<const entry>(std::move(message)));
  call.report =
      gateway.on_loop([response](const model_report& report) { forward_model_report(*response, report); });
  exchange->on_abandoned(
      [&gateway, session = request.session] { gateway.outside.models(cancel_model{session}); });
  response->begin(wall_now(), run_origin::this_request);
  gateway.outside.models(std::move(call));
}

} // namespace holdfast
