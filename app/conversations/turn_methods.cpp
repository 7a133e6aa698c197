// Starting, awaiting and aborting turns.
#include "actors/session/silence_token.hpp"
#include "app/conversations/run_feed.hpp"
#include "app/conversations/run_waiters.hpp"
#include "app/conversations/submissions.hpp"
#include "app/conversations/wire_shapes.hpp"
#include "messages/text.hpp"
#include "persistence/queries/session_views.hpp"
#include "persistence/queries/sessions.hpp"
#include "persistence/queries/step_texts.hpp"

namespace holdfast {

namespace {

constexpr duration longest_wait = 365 * 24h;

/// `chat.send` and `agent` take the same.
struct send_params {
  std::string session_key;
  holdfast::agent_id agent_id;
  std::string message;
  run_id idempotency_key;
  std::vector<sent_attachment> attachments;
  bool deliver{};
  std::string provider;
  std::string model;
  std::optional<std::string> thinking;
  std::optional<std::string> extra_system_prompt;
  std::optional<holdfast::queue_mode> queue_mode;
  duration timeout_ms{};
  /// In seconds.
  int timeout{};
  /// Picks the session when there is no key.
  std::string session_id;
};
BOOST_DESCRIBE_STRUCT(send_params, (),
                      (session_key, agent_id, message, idempotency_key, attachments, deliver, provider, model,
                       thinking, extra_system_prompt, queue_mode, timeout_ms, timeout, session_id))

struct wait_params {
  holdfast::run_id run_id;
  duration timeout_ms = 30s;
};
BOOST_DESCRIBE_STRUCT(wait_params, (), (run_id, timeout_ms))

struct abort_params {
  std::optional<std::string> session_key;
  /// What `sessions.abort` calls it.
  std::string key;
  holdfast::agent_id agent_id;
  std::optional<holdfast::run_id> run_id;
};
BOOST_DESCRIBE_STRUCT(abort_params, (), (session_key, key, agent_id, run_id))

result<submit> message_from(const settings& config, send_params& params, bool owner) {
  if (!params.idempotency_key) return failure(error_code::invalid, "idempotencyKey is required");
  const bool blank = trim(params.message).empty();
  if (blank && params.attachments.empty()) return failure(error_code::invalid, "message must not be empty");
  submit message{.run = std::move(params.idempotency_key),
                 .claim = {.source = turn_source::client, .owner = owner},
                 .options = {.thinking = std::move(params.thinking),
                             .extra_system_prompt = std::move(params.extra_system_prompt),
                             .queue = params.queue_mode},
                 .to_last_route = params.deliver};
  if (!blank) message.blocks.emplace_back(text_block{std::move(params.message)});
  if (const auto timeout = std::max<duration>(params.timeout_ms, std::chrono::seconds{params.timeout});
      timeout > 0ms)
    message.options.timeout = std::min(timeout, longest_wait);
  if (!params.model.empty()) {
    const auto model =
        config.find_model(params.provider.empty() ? params.model : params.provider + '/' + params.model);
    if (!model) return std::unexpected{model.error()};
    message.options.model = model->name;
  }
  return message;
}

/// `admitted` runs on any thread.
void send_message(gateway_context& gateway, send_params params, const method_call& call,
                  sink<admission> admitted) {
  const auto config = gateway.config.get();
  const auto session = session_named(*config, params.session_key, params.agent_id);
  if (!session) return call.refuse(session.error());
  // Otherwise a turn's owner-only tools would be a way around the admin scope.
  auto message = message_from(*config, params, call.from()->may(scope::admin));
  if (!message) return call.refuse(message.error());
  gateway.get<submissions>().send(*session, std::move(*message), std::move(params.attachments),
                                  [call, admitted = std::move(admitted)](result<admission> outcome) {
                                    if (outcome) return admitted(std::move(*outcome));
                                    json::object details;
                                    if (outcome.error().code == error_code::conflict)
                                      details.emplace("reason", "chat-request-conflict");
                                    call.refuse(outcome.error(), std::move(details));
                                  });
}

void chat_send(gateway_context& gateway, send_params params, const method_call& call) {
  send_message(gateway, std::move(params), call, [call](const admission& admitted) {
    const auto& turn = admitted.turn;
    json::object answer{{"runId", turn.run.value},
                        {"status", admitted.fresh ? "started"
                                   : turn.outcome ? "ok"
                                                  : "in_flight"}};
    if (!admitted.fresh && turn.outcome) answer.emplace("outcome", name_of(*turn.outcome));
    call.answer(answer);
  });
}

json::object end_shape(const run_id& run, const run_ended& end) {
  const bool aborted = end.outcome == turn_outcome::aborted;
  const bool good = !aborted && !is_failure(end.outcome);
  json::object shape{{"runId", run.value},
                     {"sessionKey", end.of.session.value},
                     {"status", good ? "ok" : "error"},
                     {"outcome", name_of(end.outcome)},
                     {"startedAt", to_json(end.accepted_at)},
                     {"endedAt", to_json(end.ended_at)}};
  if (!good) shape.emplace("error", aborted ? "the run was aborted" : end.text);
  if (aborted) shape.emplace("stopReason", "rpc");
  if (end.of.run != run) shape.emplace("mergedInto", end.of.run.value);
  return shape;
}

json::value agent_result(const run_id& run, const run_ended& end,
                         const std::vector<std::string>& interim_texts) {
  auto shape = end_shape(run, end);
  json::array payloads;
  for (const auto& text : interim_texts)
    if (is_visible_text(text) && text != end.text) payloads.push_back(json::object{{"text", text}});
  if (!end.text.empty()) payloads.push_back(json::object{{"text", end.text}});
  json::object meta{{"durationMs", to_json(age(end.accepted_at, end.ended_at))}};
  if (end.usage) meta.emplace("usage", usage_shape(*end.usage));
  shape.emplace("summary", shape.contains("error") ? shape.at("error") : "completed");
  shape.emplace("result", json::object{{"payloads", std::move(payloads)}, {"meta", std::move(meta)}});
  return shape;
}

void run_agent(gateway_context& gateway, send_params params, const method_call& call) {
  if (params.session_key.empty() && !params.session_id.empty()) {
    const auto transcript =
        from_json<transcript_id>(json::string{params.session_id}).value_or(transcript_id{});
    return gateway.pool.query(
        [transcript](database& db) { return list_sessions(db, {.transcript = transcript}, 0, 1); },
        [&gateway, params, call,
         later = call.from()->hold_later_requests()](const result<std::vector<session_row>>& found) mutable {
          if (!found) return call.refuse(found.error());
          params.session_key = found->empty() ? "explicit:" + params.session_id : found->front().key.value;
          run_agent(gateway, std::move(params), call);
        });
  }
  if (params.session_key.empty()) params.session_key = "main";
  call.from()->subscribe(topic::agent_streams, true);
  send_message(gateway, std::move(params), call, gateway.on_loop([&gateway, call](const admission& admitted) {
    const auto& turn = admitted.turn;
    call.acknowledge({{"runId", turn.run.value},
                      {"sessionKey", turn.session.value},
                      {"status", "accepted"},
                      {"acceptedAt", to_json(turn.accepted_at)}});
    gateway.get<run_waiters>().await(
        turn.run, std::nullopt, call.from(),
        [&gateway, call, run = turn.run](const result<std::optional<run_ended>>& end) {
          if (!end) return call.refuse(end.error());
          gateway.pool.query([ended_run = (*end)->of.run](
                                 database& db) { return read_texts_before_tool_calls(db, ended_run); },
                             call.answer_with([run, end = **end](const std::vector<std::string>& texts) {
                               return agent_result(run, end, texts);
                             }));
        });
  }));
}

void wait_for_run(gateway_context& gateway, const wait_params& params, const method_call& call) {
  if (!params.run_id) return call.refuse({error_code::invalid, "runId is required"});
  gateway.get<run_waiters>().await(
      params.run_id, std::clamp(params.timeout_ms, 0ms, longest_wait), call.from(),
      call.answer_with([run = params.run_id](const std::optional<run_ended>& end) -> json::value {
        if (!end) return {{"runId", run.value}, {"status", "timeout"}};
        auto shape = end_shape(run, *end);
        if (!end->text.empty() && end->outcome != turn_outcome::aborted)
          shape["terminalReply"] = {{"disposition", "visible"}, {"text", end->text}};
        return shape;
      }));
}

json::value abort_shape(const std::vector<run_id>& runs) {
  return {{"ok", true}, {"aborted", !runs.empty()}, {"runIds", to_json(runs)}};
}

void abort_in(gateway_context& gateway, const session_key& session, std::optional<run_id> run,
              const method_call& call) {
  gateway.get<submissions>().in_order(session, [&gateway, session, run = std::move(run), call] {
    gateway.actors.request<session_protocol>(session.value, abort_runs{run}, call.answer_with(abort_shape));
  });
}

void abort_turns(gateway_context& gateway, const abort_params& params, const method_call& call) {
  const auto key = params.session_key.value_or(params.key);
  if (key.empty() && params.run_id) {
    if (const auto session = gateway.get<submissions>().holding(*params.run_id))
      return abort_in(gateway, *session, params.run_id, call);
    return gateway.pool.query([run = *params.run_id](database& db) { return find_turn(db, run); },
                              [&gateway, call](const result<std::optional<turn_row>>& turn) {
                                if (!turn) return call.refuse(turn.error());
                                if (!*turn) return call.answer(abort_shape({}));
                                abort_in(gateway, (*turn)->session, (*turn)->run, call);
                              });
  }
  const auto session = session_named(*gateway.config.get(), key, params.agent_id);
  if (!session) return call.refuse(session.error());
  abort_in(gateway, *session, params.run_id, call);
}

} // namespace

void install_turn_methods(gateway_context& gateway) {
  gateway.keep<run_feed>(gateway);
  gateway.keep<run_waiters>(gateway);
  gateway.keep<submissions>(gateway);
  auto& methods = gateway.methods;
  methods.add<send_params>("chat.send", scope::write, std::bind_front(chat_send, std::ref(gateway)));
  methods.add<send_params>("agent", scope::write, std::bind_front(run_agent, std::ref(gateway)));
  methods.add<wait_params>("agent.wait", scope::read, std::bind_front(wait_for_run, std::ref(gateway)));
  for (const auto* name : {"chat.abort", "sessions.abort"})
    methods.add<abort_params>(name, scope::write, std::bind_front(abort_turns, std::ref(gateway)));
}

} // namespace holdfast
