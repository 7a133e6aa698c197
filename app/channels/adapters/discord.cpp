// Discord's REST API. A send is repeated under its nonce, which Discord then enforces.
#include "app/channels/adapters/adapters.hpp"
#include "app/channels/adapters/discord_gateway.hpp"
#include "app/channels/adapters/discord_inbox.hpp"

namespace holdfast {

namespace {

/// Discord promises "the past few minutes". A repeat must begin within this, and ends within 30 s more.
constexpr duration nonce_window = 90s;

void interpret_discord_answer(api_answer& answer) {
  if (!answer.fault) return;
  if (const auto message = text_at(answer.body, "message"); !message.empty())
    answer.fault->detail += ": " + message;
  if (const auto pause = pause_of(value_at(answer.body, "retry_after")); pause > 0ms)
    answer.fault->pause = pause;
  answer.fault->pause_all = flag_at(answer.body, "global");
}

/// A thread is a channel of its own. Zero if the route holds no id.
std::int64_t channel_of(const chat_route& route) {
  std::string_view id = route.thread.empty() ? route.conversation : route.thread;
  if (constexpr std::string_view prefix = "channel:"; id.starts_with(prefix)) id.remove_prefix(prefix.size());
  return number_from(id);
}

void send_to_discord(const provider_api& api, const send_chunk& request) {
  const auto& chunk = request.chunk;
  const auto channel = channel_of(chunk.route);
  if (channel == 0)
    return request.respond(send_verdict{send_result::no_such_chat, "the target is no channel id"});
  json::object message{{"content", chunk.body},
                       {"nonce", chunk.key},
                       {"enforce_nonce", true},
                       {"allowed_mentions", json::object{{"parse", json::array{}}}}};
  if (number_from(chunk.reply_to.value_or("")) != 0)
    message["message_reference"] = {{"message_id", *chunk.reply_to}, {"fail_if_not_exists", false}};
  api.post(fmt::format("/channels/{}/messages", channel), message,
           [respond = request.respond](const api_answer& answer) {
             auto verdict = answer.verdict("id");
             if (answer.response.header("x-ratelimit-remaining") == "0") {
               const auto reset = parse_json(answer.response.header("x-ratelimit-reset-after").value_or("0"));
               verdict.pause = std::max(verdict.pause, pause_of(reset.value_or(json::value())));
             }
             respond(std::move(verdict));
           });
}

} // namespace

channel_registration discord_channel(gateway_context& gateway, const channel_settings& settings) {
  std::string token = settings.bot_token.value;
  if (constexpr std::string_view scheme = "Bot "; token.starts_with(scheme)) token.erase(0, scheme.size());
  const provider_api api{
      &gateway.http,
      settings.api_root.value.empty() ? "https://discord.com/api/v10" : settings.api_root.value,
      // Discord turns away clients whose name is not of this form.
      {{"Authorization", "Bot " + token}, {"User-Agent", "DiscordBot (holdfast, 1)"}},
      token,
      interpret_discord_answer};
  return {
      .bot = bot_name(token.substr(0, token.find('.'))),
      .traits = {.dialect = text_dialect::discord_markdown,
                 .max_length = 2000,
                 .settled_by = settling::same_key,
                 .key_window = nonce_window,
                 .overall = {40, 1s},
                 .typing_interval = 8s,
                 .group_word = "channel"},
      .adapter = adapter_of({
          .receive = [&io = gateway.io,
                      api](start_channel start) { return discord_receiver(io, api, std::move(start)); },
          .send = [api](const send_chunk& request) { send_to_discord(api, request); },
          .type =
              [api](const show_typing& request) {
                api.post(fmt::format("/channels/{}/typing", channel_of(request.route)), json::object{},
                         [](const api_answer& /*answer*/) {});
              },
          .fetch = [api](const fetch_file& wanted) { api.download(wanted.reference, {}, wanted); },
      }),
      .time_at = time_of_snowflake,
  };
}

} // namespace holdfast
