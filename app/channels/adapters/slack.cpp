// Slack's Web API. A send carries its key as metadata, which can be read back.
#include "app/channels/adapters/adapters.hpp"
#include "app/channels/adapters/slack_history.hpp"
#include "app/channels/adapters/slack_socket.hpp"
#include "app/net/url.hpp"

namespace holdfast {

namespace {

/// How far this machine's clock may be ahead of Slack's.
constexpr duration clock_allowance = 5min;

send_result result_of_slack_error(std::string_view error) {
  const auto among = [&](std::initializer_list<std::string_view> errors) {
    return std::ranges::count(errors, error) > 0;
  };
  if (among({"", "internal_error", "fatal_error"})) return send_result::unconfirmed;
  if (among({"ratelimited", "rate_limited", "service_unavailable", "request_timeout", "invalid_auth",
             "not_authed", "token_expired", "token_revoked", "account_inactive", "team_added_to_org",
             "org_login_required", "accesslimited"}))
    return send_result::not_sent;
  if (error.starts_with("restricted_action") ||
      among({"channel_not_found", "not_in_channel", "is_archived", "missing_scope", "no_permission",
             "ekm_access_denied", "messages_tab_disabled"}))
    return send_result::no_such_chat;
  return send_result::rejected;
}

/// Slack reports most faults with status 200.
void interpret_slack_answer(api_answer& answer) {
  if (answer.fault || flag_at(answer.body, "ok")) return;
  const auto error = text_at(answer.body, "error");
  answer.fault = {result_of_slack_error(error), error.empty() ? "the answer was not Slack's" : error,
                  answer.response.retry_after().value_or(0ms)};
}

chat_route history_place_of(chat_route route) {
  if (constexpr std::string_view prefix = "channel:"; route.conversation.starts_with(prefix))
    route.conversation.erase(0, prefix.size());
  return route;
}

void send_to_slack(const provider_api& api, const send_chunk& request) {
  const auto place = history_place_of(request.chunk.route);
  auto message = parse_json(request.chunk.body).value().as_object();
  message["channel"] = place.conversation;
  if (!place.thread.empty()) message["thread_ts"] = place.thread;
  message["metadata"] = {{"event_type", "holdfast_reply"},
                         {"event_payload", json::object{{"key", request.chunk.key}}}};
  api.post("/chat.postMessage", message,
           [respond = request.respond](const api_answer& answer) { respond(answer.verdict("ts")); });
}

void find(const provider_api& api, const find_chunk& request) {
  const auto& chunk = request.chunk;
  read_slack_history(
      api, history_place_of(chunk.route), slack_position_at(chunk.first_tried_at - clock_allowance),
      [key = chunk.key, respond = request.respond](const slack_items& messages) {
        if (!messages) {
          auto fault = *messages.error().fault;
          fault.outcome = messages.error().is_refusal() ? send_result::unconfirmed : send_result::not_sent;
          fault.detail = "the conversation could not be read back: " + fault.detail;
          return respond(std::move(fault));
        }
        for (const auto& message : *messages)
          if (text_at(message, "metadata.event_payload.key") == key)
            return respond(send_verdict{send_result::sent, text_at(message, "ts")});
        respond(send_verdict{send_result::unconfirmed, "it was not found in the conversation"});
      });
}

/// A shared file can be a link to anywhere, and the token must not follow it there.
void fetch_from_slack(const provider_api& api, const fetch_file& wanted) {
  const auto file = parse_url(wanted.reference).value_or(url_parts{});
  const auto root = parse_url(api.root).value_or(url_parts{});
  const bool at_slack = (file.scheme == "https" && file.host.ends_with(".slack.com")) ||
                        (file.scheme == root.scheme && file.authority == root.authority);
  if (!at_slack) return wanted.respond(failure(error_code::invalid, "it is not stored at Slack"));
  api.download(wanted.reference, api.headers, wanted);
}

} // namespace

channel_registration slack_channel(gateway_context& gateway, const channel_settings& settings) {
  const auto api_with = [&](const std::string& token) {
    return provider_api{&gateway.http,
                        settings.api_root.value.empty() ? "https://slack.com/api" : settings.api_root.value,
                        {{"Authorization", "Bearer " + token}},
                        token,
                        interpret_slack_answer};
  };
  const auto& token = settings.bot_token.value;
  const auto api = api_with(token);
  return {
      .bot = bot_name(token.substr(0, token.rfind('-'))),
      .traits = {.dialect = text_dialect::slack_blocks,
                 .max_length = 4000,
                 .settled_by = settling::read_back,
                 .overall = {200, 1min},
                 .per_conversation = {3, 3s},
                 .group_word = "channel"},
      .adapter = adapter_of({
          .receive = [&io = gateway.io, api, app = api_with(settings.app_token.value)](
                         start_channel start) { return slack_receiver(io, api, app, std::move(start)); },
          .send = [api](const send_chunk& request) { send_to_slack(api, request); },
          .find = [api](const find_chunk& request) { find(api, request); },
          .fetch = [api](const fetch_file& wanted) { fetch_from_slack(api, wanted); },
      }),
      .time_at = [](std::int64_t microseconds) { return wall_time{duration{microseconds / 1000}}; },
  };
}

} // namespace holdfast
