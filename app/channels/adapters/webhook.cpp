// Signed HTTP in both directions, in the Standard Webhooks scheme. A send is repeated under its
// Idempotency-Key.
#include <ranges>

#include "app/channels/adapters/adapter.hpp"
#include "app/channels/adapters/adapters.hpp"
#include "app/channels/adapters/provider_api.hpp"
#include "app/io/crypto.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration timestamp_tolerance = 5min;
/// The receiver must remember a key for this long.
constexpr duration key_window = 24h;
constexpr std::size_t max_body_bytes = 24 * 1024 * 1024;
constexpr std::size_t max_id_bytes = 128;

struct posted_file {
  std::string name;
  std::string media_type;
  /// Base64.
  std::string data;
};
BOOST_DESCRIBE_STRUCT(posted_file, (), (name, media_type, data))

struct posted_message {
  std::string sender;
  std::string sender_name;
  std::optional<std::string> conversation;
  std::string thread;
  bool group{};
  bool mentioned{};
  std::string text;
  std::vector<posted_file> files;
};
BOOST_DESCRIBE_STRUCT(posted_message, (),
                      (sender, sender_name, conversation, thread, group, mentioned, text, files))

std::string signing_key(const std::string& secret) {
  constexpr std::string_view prefix = "whsec_";
  return secret.starts_with(prefix) ? from_base64(secret.substr(prefix.size())).value_or(secret) : secret;
}

std::string signature_of(const std::string& key, std::string_view id, std::string_view time,
                         std::string_view body) {
  return "v1," + to_base64(hmac_sha256(key, fmt::format("{}.{}.{}", id, time, body)));
}

std::int64_t unix_seconds() {
  return std::chrono::floor<std::chrono::seconds>(wall_now().time_since_epoch()).count();
}

/// Why the request is not the sender's, or not fresh.
std::optional<std::string_view> signature_fault(const web_request& request, const std::string& key) {
  const auto time = request.header("webhook-timestamp");
  const auto expected = signature_of(key, request.header("webhook-id"), time, request.body);
  // While a sender changes its secret, it signs with both.
  const auto matches = [&](const auto& part) { return same_secret({part.begin(), part.end()}, expected); };
  if (std::ranges::none_of(request.header("webhook-signature") | std::views::split(' '), matches))
    return "webhook-signature does not match webhook-id, webhook-timestamp and the body";
  const auto tolerance = std::chrono::floor<std::chrono::seconds>(timestamp_tolerance).count();
  if (const auto sent = number_from(time);
      sent < unix_seconds() - tolerance || sent > unix_seconds() + tolerance)
    return "webhook-timestamp must be within five minutes of now, in seconds since 1970";
  return std::nullopt;
}

bool is_id(std::string_view text) {
  return !text.empty() && text.size() <= max_id_bytes && is_valid_utf8(text) &&
         std::ranges::none_of(text, [](unsigned char c) { return c < ' '; });
}

result<inbound_message> message_posted_in(const web_request& request) {
  auto posted = parse_json(request.body).and_then(from_json<posted_message>);
  if (!posted) return std::unexpected{posted.error()};
  const std::string id{request.header("webhook-id")};
  inbound_message message{.id = id,
                          .conversation = posted->conversation.value_or(posted->group ? "" : posted->sender),
                          .thread = posted->thread,
                          .message_id = id,
                          .sender = posted->sender,
                          .sender_name = posted->sender_name,
                          .mentioned = posted->mentioned,
                          .text = std::move(posted->text)};
  for (const auto& [name, value] : {std::pair{"webhook-id", id},
                                    {"sender", message.sender},
                                    {"conversation", message.conversation},
                                    {"thread", message.thread.empty() ? id : message.thread}})
    if (!is_id(value))
      return failure(error_code::invalid,
                     fmt::format("{} must be 1 to {} bytes of printable text", name, max_id_bytes));
  if (posted->group) message.group = {message.conversation};
  for (auto& file : posted->files) {
    auto bytes = from_base64(file.data);
    if (!bytes || bytes->empty())
      return failure(error_code::invalid, "a file's data must be base64, and not empty");
    const auto size = std::ssize(*bytes);
    message.files.push_back({std::move(file.name), std::move(file.media_type), size, std::move(*bytes)});
  }
  if (trim(message.text).empty() && message.files.empty())
    return failure(error_code::invalid, "a message needs text or files");
  return message;
}

void take(gateway_context& gateway, const receiver& open, const web_request& request,
          const std::shared_ptr<web_exchange>& exchange) {
  auto message = message_posted_in(request);
  if (!message) return exchange->respond(error_response(400, message.error().message));
  open.report(link_changed{link_state::connected});
  const auto respond = [exchange](const result<intake>& outcome) {
    exchange->respond(
        outcome ? json_response(*outcome == intake::accepted ? 202 : 200, {{"status", name_of(*outcome)}})
                : retry_response(503, outcome.error().message));
  };
  open.report(message_arrived{std::move(*message), reply<intake>{gateway.on_loop(respond)}, true});
}

/// A 409 says that the first request under this key is still being handled.
void interpret_webhook_answer(api_answer& answer) {
  if (answer.response.status == 409) answer.fault->outcome = send_result::unconfirmed;
  if (const auto reason = text_at(answer.body, "error"); answer.fault && !reason.empty())
    answer.fault->detail += ": " + reason;
}

void send_to_webhook(const provider_api& api, const std::string& key, const send_chunk& request) {
  const auto& chunk = request.chunk;
  json::object message{{"conversation", chunk.route.conversation}, {"text", chunk.body}};
  if (!chunk.route.thread.empty()) message["thread"] = chunk.route.thread;
  if (chunk.reply_to) message["replyTo"] = *chunk.reply_to;
  outgoing_request post{.method = "POST", .url = api.root, .body = json::serialize(message)};
  const auto time = std::to_string(unix_seconds());
  post.headers = {{"Content-Type", "application/json"},
                  {"Idempotency-Key", chunk.key},
                  {"webhook-id", chunk.key},
                  {"webhook-timestamp", time},
                  {"webhook-signature", signature_of(key, chunk.key, time, post.body)}};
  api.call(std::move(post),
           [respond = request.respond](const api_answer& answer) { respond(answer.verdict("id")); });
}

} // namespace

channel_registration webhook_channel(gateway_context& gateway, const channel_settings& settings) {
  const auto key = signing_key(settings.secret.value);
  const provider_api api{
      &gateway.http, settings.url.value, {}, settings.secret.value, interpret_webhook_answer};
  const auto running = std::make_shared<std::weak_ptr<receiver>>();
  gateway.routes.push_back(
      {"POST", "/channels/webhook", route_access::open, max_body_bytes,
       [&gateway, key, running](const web_request& request, const std::shared_ptr<web_exchange>& exchange) {
         if (const auto fault = signature_fault(request, key))
           return exchange->respond(error_response(401, *fault));
         const auto open = running->lock();
         if (!open)
           return exchange->respond(
               retry_response(503, "the channel is stopped, or the gateway is restarting"));
         take(gateway, *open, request, exchange);
       }});
  return {
      .bot = "default",
      .traits = {.dialect = text_dialect::markdown,
                 .max_length = 1'000'000,
                 .settled_by = settling::same_key,
                 .key_window = key_window},
      .adapter = adapter_of({
          .receive =
              [&io = gateway.io, running](start_channel start) {
                auto open = std::make_shared<receiver>(io, std::move(start.report));
                open->report(link_changed{link_state::connected});
                *running = open;
                return open;
              },
          .send = [api, key](const send_chunk& request) { send_to_webhook(api, key, request); },
          // The files came with the message.
          .fetch = [](fetch_file wanted) { wanted.respond(std::move(wanted.reference)); },
      }),
  };
}

} // namespace holdfast
