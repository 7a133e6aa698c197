// Telegram's Bot API: long polling in, sendMessage out. A send has no key and cannot be read back.
#include "app/channels/adapters/adapter.hpp"
#include "app/channels/adapters/adapters.hpp"
#include "app/channels/adapters/provider_api.hpp"
#include "app/channels/adapters/telegram_updates.hpp"

namespace holdfast {

namespace {

using std::chrono::steady_clock;

constexpr std::chrono::seconds poll_length = 30s;
/// Keeps a server that answers every poll at once from making the gateway spin.
constexpr duration idle_poll_spacing = 250ms;

void interpret_telegram_answer(api_answer& answer) {
  if (flag_at(answer.body, "ok")) return;
  if (!answer.fault) answer.fault = {send_result::unconfirmed, "the answer was not Telegram's"};
  auto& fault = *answer.fault;
  const auto description = text_at(answer.body, "description");
  if (!description.empty()) fault.detail = fmt::format("HTTP {}: {}", answer.response.status, description);
  fault.pause = std::max(fault.pause, pause_of(value_at(answer.body, "parameters.retry_after")));
  // The token is part of the path, so a 404 is about the token.
  if (answer.response.status == 404) fault.outcome = send_result::not_sent;
  if (description.ends_with("chat not found") || number_at(answer.body, "parameters.migrate_to_chat_id") != 0)
    fault.outcome = send_result::no_such_chat;
}

class poller final : public receiver {
 public:
  poller(asio::io_context& loop, provider_api api, sink<channel_report> to)
      : receiver(loop, std::move(to)), api_(std::move(api)) {
    introduce();
  }
  ~poller() override { api_.http->cancel(request_); }

 private:
  void introduce() {
    request_ = api_.get("getMe", guard([this](const api_answer& answer) {
                          if (answer.fault)
                            return back_off(
                                {link_state::down, answer.fault->detail}, [this] { introduce(); },
                                answer.fault->pause);
                          bot_ = {text_at(answer.body, "result.id"), text_at(answer.body, "result.username")};
                          poll(0s);
                        }));
  }

  /// The first poll does not wait, so that the state is known at once.
  void poll(std::chrono::seconds length) {
    json::object params{{"timeout", length.count()}, {"allowed_updates", json::array{"message"}}};
    if (offset_) params["offset"] = *offset_;
    polled_at_ = steady_clock::now();
    request_ = api_.post("getUpdates", params, guard([this, length](const api_answer& answer) {
                           if (!answer.fault) {
                             // Against a rival poller the short polls succeed, so they prove nothing.
                             if (length > 0s) reset_backoff();
                             return take(list_at(answer.body, "result"));
                           }
                           // The fault may last a week too. What is served again is recognised.
                           offset_.reset();
                           const bool reachable = length == 0s || answer.response.status == 409;
                           back_off(
                               {reachable ? link_state::degraded : link_state::down, answer.fault->detail},
                               [this] { introduce(); }, answer.fault->pause);
                         }),
                         length + 15s);
  }

  /// Telegram forgets the updates below a poll's offset, so the next poll waits for all these commits.
  void take(const json::array& updates) {
    report(link_changed{link_state::connected});
    // After a quiet week the ids start anew at random, and an old offset could confirm them unseen.
    offset_.reset();
    any_accepted_ = false;
    for (const auto& update : updates) {
      offset_ = std::max(offset_.value_or(0), number_at(update, "update_id") + 1);
      auto message = read_telegram_update(update, bot_);
      if (!message) continue;
      ++uncommitted_;
      report(message_arrived{std::move(*message), reply<intake>{guard([this](const result<intake>& outcome) {
                               if (!outcome) return;
                               any_accepted_ |= *outcome == intake::accepted;
                               if (--uncommitted_ == 0) poll_again();
                             })}});
    }
    if (uncommitted_ == 0) poll_again();
  }

  void poll_again() {
    const auto rest = std::chrono::ceil<duration>(polled_at_ + idle_poll_spacing - steady_clock::now());
    after(any_accepted_ ? 0ms : rest, [this] { poll(poll_length); });
  }

  provider_api api_;
  telegram_bot bot_;
  http_call request_;
  std::optional<std::int64_t> offset_;
  steady_time polled_at_;
  std::size_t uncommitted_{};
  bool any_accepted_{};
};

json::object addressed_to(const chat_route& route) {
  json::object params{{"chat_id", route.conversation}};
  if (const auto chat = number_from(route.conversation)) params["chat_id"] = chat;
  if (const auto topic = number_from(route.thread)) params["message_thread_id"] = topic;
  return params;
}

void send_to_telegram(const provider_api& api, const send_chunk& request) {
  const auto& chunk = request.chunk;
  auto params = addressed_to(chunk.route);
  params["text"] = chunk.body;
  params["parse_mode"] = "HTML";
  // In a private chat it is plain whom a reply is for.
  if (const auto quoted = number_from(chunk.reply_to.value_or(""));
      quoted && chunk.route.conversation.starts_with('-'))
    params["reply_parameters"] = {{"message_id", quoted}, {"allow_sending_without_reply", true}};
  api.post("sendMessage", params, [respond = request.respond](const api_answer& answer) {
    respond(answer.verdict("result.message_id"));
  });
}

void fetch_from_telegram(const provider_api& api, const std::string& file_root, const fetch_file& wanted) {
  api.post("getFile", {{"file_id", wanted.reference}}, [api, file_root, wanted](const api_answer& answer) {
    if (answer.fault)
      return wanted.respond(
          failure(answer.is_refusal() ? error_code::invalid : error_code::unavailable, answer.fault->detail));
    api.download(file_root + text_at(answer.body, "result.file_path"), {}, wanted);
  });
}

} // namespace

channel_registration telegram_channel(gateway_context& gateway, const channel_settings& settings) {
  const auto& token = settings.bot_token.value;
  const auto root = settings.api_root.value.empty() ? "https://api.telegram.org" : settings.api_root.value;
  const provider_api api{
      &gateway.http, fmt::format("{}/bot{}/", root, token), {}, token, interpret_telegram_answer};
  return {
      .bot = bot_name(token.substr(0, token.find(':'))),
      .traits = {.dialect = text_dialect::telegram_html,
                 .max_length = 4096,
                 .settled_by = settling::none,
                 .overall = {25, 1s},
                 .per_conversation = {5, 5s},
                 .typing_interval = 4s,
                 .thread_word = "topic"},
      .adapter = adapter_of({
          .receive =
              [&io = gateway.io, api](start_channel start) {
                return std::make_shared<poller>(io, api, std::move(start.report));
              },
          .send = [api](const send_chunk& request) { send_to_telegram(api, request); },
          .type =
              [api](const show_typing& request) {
                auto params = addressed_to(request.route);
                params["action"] = "typing";
                api.post("sendChatAction", params, [](const api_answer& /*answer*/) {});
              },
          .fetch = [api, files = fmt::format("{}/file/bot{}/", root, token)](
                       const fetch_file& wanted) { fetch_from_telegram(api, files, wanted); },
      }),
      // The end of its second, so that a message from just after a restore is not taken for an older one.
      .time_at = [](std::int64_t date) { return wall_time{date * 1s + 999ms}; },
  };
}

} // namespace holdfast
