#include "app/openai_endpoint/completion_service.hpp"

#include "app/conversations/attachment_collector.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

void completion_service::run_turn(completion_request parsed, const std::shared_ptr<web_exchange>& exchange) {
  const auto request = std::make_shared<completion_request>(std::move(parsed));
  // Before anything is stored, so that no event and no disconnect is missed.
  const auto response = subscribe_response(request, exchange);
  if (request->files.empty()) return import_history(request, response);
  request->file_lease = gateway_.get<attachment_collector>().create_lease();
  gateway_.pool.run(
      [request, store = attachment_store{gateway_.paths.state, request->file_lease}] {
        return store_files(*request, store);
      },
      [this, request, response](const result<done>& stored) {
        if (!stored) return reject_request(request->run, response, stored.error());
        import_history(request, response);
      });
}

void completion_service::on_event(const gateway_event& event) {
  if (subscribers_.empty()) return;
  if (const auto* text = std::get_if<run_text>(&event))
    for (const auto& response : get_subscribers(text->of.run)) response->on_text(*text);
  if (const auto* tool = std::get_if<tool_event>(&event); tool && tool->phase == tool_phase::start)
    for (const auto& response : get_subscribers(tool->of.run)) response->on_tool_call();
  if (const auto* approval = std::get_if<approval_requested>(&event))
    for (const auto& response : get_subscribers(approval->call.run))
      response->on_approval_request(approval->call);
  if (const auto* end = std::get_if<run_ended>(&event)) {
    for (const auto& response : get_subscribers(end->of.run)) response->on_end(*end);
    subscribers_.erase(end->of.run);
  }
}

auto completion_service::get_subscribers(const run_id& run) const -> std::vector<shared_response> {
  const auto found = subscribers_.find(run);
  return found == subscribers_.end() ? std::vector<shared_response>{} : found->second;
}

auto completion_service::subscribe_response(const shared_request& request,
                                            const std::shared_ptr<web_exchange>& exchange)
    -> shared_response {
  auto response = std::make_shared<completion_response>(gateway_.io, gateway_.pool, *request, exchange);
  subscribers_[request->run].push_back(response);
  exchange->on_abandoned([this, request, weak = std::weak_ptr{response}] {
    if (unsubscribe_response(request->run, weak.lock()) && !request->keyed)
      gateway_.actors.request<session_protocol>(request->session.value, abort_runs{request->run},
                                                [](const auto& /*runs*/) {});
  });
  return response;
}

bool completion_service::unsubscribe_response(const run_id& run, const shared_response& response) {
  const auto found = subscribers_.find(run);
  if (found == subscribers_.end() || std::erase(found->second, response) == 0) return false;
  if (found->second.empty()) subscribers_.erase(found);
  return true;
}

void completion_service::reject_request(const run_id& run, const shared_response& response,
                                        const error& reason) {
  unsubscribe_response(run, response);
  response->reject(reason);
}

// An existing session keeps its own history, so this is idempotent.
void completion_service::import_history(const shared_request& request, const shared_response& response) {
  auto& messages = request->messages;
  if (messages.size() == 1) return start_run(request, response);
  import_session history{
      .entries = {std::make_move_iterator(messages.begin()), std::make_move_iterator(messages.end() - 1)}};
  gateway_.actors.request<session_protocol>(
      request->session.value, std::move(history),
      gateway_.on_loop([this, request, response](const result<bool>& imported) {
        if (!imported) return reject_request(request->run, response, imported.error());
        start_run(request, response);
      }));
}

void completion_service::start_run(const shared_request& request, const shared_response& response) {
  // The client has disconnected, and has no key to retry with.
  if (!request->keyed && !subscribers_.contains(request->run)) return;
  submit message{.run = request->run,
                 .blocks = std::move(request->messages.back().blocks),
                 .claim = {.source = turn_source::client, .owner = true, .mode = reply_mode::automatic},
                 .options = std::move(request->options)};
  gateway_.actors.request<session_protocol>(
      request->session.value, std::move(message),
      gateway_.on_loop([this, request, response](const result<admission>& accepted) {
        request->file_lease.reset();
        if (!accepted) return reject_request(request->run, response, accepted.error());
        response->begin(accepted->turn.accepted_at,
                        accepted->fresh ? run_origin::this_request : run_origin::earlier_request);
        if (!accepted->fresh && accepted->turn.stage == turn_stage::ended)
          replay_ended_turn(accepted->turn, response);
      }));
}

void completion_service::replay_ended_turn(const turn_row& turn, const shared_response& response) {
  unsubscribe_response(turn.run, response);
  gateway_.pool.query(
      [turn](database& db) { return reply_of(db, turn); },
      [response, outcome = *turn.outcome, usage = turn.usage](const result<std::string>& text) {
        // Dropping the response makes the client retry.
        if (text) response->on_end({.outcome = outcome, .text = *text, .usage = usage});
      });
}

} // namespace holdfast
