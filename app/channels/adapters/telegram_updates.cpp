#include "app/channels/adapters/telegram_updates.hpp"

#include "app/channels/adapters/adapter.hpp"
#include "app/io/json_fields.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// In seconds. A later date could overflow a clock.
constexpr std::int64_t last_date = std::int64_t{1} << 40;

std::string text_of(const json::value& message) {
  return text_at(message, "text") + text_at(message, "caption");
}

/// For what has neither text nor a file that a model could read.
std::string description_of(const json::value& message) {
  if (value_at(message, "sticker").is_object())
    return fmt::format("[Sticker {}]", text_at(message, "sticker.emoji"));
  const auto& place = value_at(message, "location");
  if (const auto &north = value_at(place, "latitude"), &east = value_at(place, "longitude");
      north.is_number() && east.is_number())
    return fmt::format("[Location {}, {}]", north.to_number<double>(), east.to_number<double>());
  if (const auto& contact = value_at(message, "contact"); contact.is_object())
    return fmt::format("[Contact {}, {}]", text_at(contact, "first_name"), text_at(contact, "phone_number"));
  if (value_at(message, "poll").is_object())
    return fmt::format("[Poll: {}]", text_at(message, "poll.question"));
  return {};
}

std::vector<inbound_file> files_of(const json::value& message) {
  std::vector<inbound_file> files;
  const auto add = [&](const json::value& file, const std::string& name, const std::string& type) {
    files.push_back({name, type, number_at(file, "file_size"), text_at(file, "file_id")});
  };
  // Each photo comes in several sizes, the largest last.
  if (const auto& sizes = list_at(message, "photo"); !sizes.empty())
    add(sizes.back(), "photo.jpg", "image/jpeg");
  for (const std::string kind : {"document", "audio", "voice", "video", "video_note"}) {
    const auto& file = value_at(message, kind);
    const auto name = text_at(file, "file_name");
    if (file.is_object()) add(file, name.empty() ? kind : name, text_at(file, "mime_type"));
  }
  return files;
}

/// Each type of `MessageOrigin` has one of these fields.
std::string get_origin_name(const json::value& origin) {
  const auto name = text_at(origin, "sender_user.first_name") + ' ' +
                    text_at(origin, "sender_user.last_name") + text_at(origin, "sender_user_name") +
                    text_at(origin, "sender_chat.title") + text_at(origin, "chat.title");
  return std::string{trim(name)};
}

/// The `@helper_bot` of `/stop@helper_bot`. Empty for other text, such as the path `/srv/@types`.
std::string_view addressee_of_command(std::string_view text) {
  if (!text.starts_with('/')) return {};
  const auto word = text.substr(1, text.find_first_of(" \n") - 1);
  const auto at = word.find('@');
  if (at == std::string_view::npos || word.contains('/')) return {};
  return word.substr(at);
}

/// `@helper_bot` is not named by `@helper_bot2`, or by `me@helper_bot`.
bool names(std::string_view text, const std::string& handle) {
  const auto lower = lowercase(text);
  for (auto at = lower.find(handle); at != std::string::npos; at = lower.find(handle, at + 1))
    if (!is_word_at(lower, at - 1) && !is_word_at(lower, at + handle.size())) return true;
  return false;
}

} // namespace

std::optional<inbound_message> read_telegram_update(const json::value& update, const telegram_bot& bot) {
  const auto& from = value_at(update, "message");
  if (!from.is_object() || flag_at(from, "from.is_bot") || flag_at(from, "is_automatic_forward"))
    return std::nullopt;
  inbound_message message{
      .id = text_at(update, "update_id"),
      .conversation = text_at(from, "chat.id"),
      // Outside forums, this field only says which message a reply chain began with.
      .thread = flag_at(from, "is_topic_message") ? text_at(from, "message_thread_id") : "",
      .message_id = text_at(from, "message_id"),
      .sender = text_at(from, "from.id"),
      .sender_name = text_at(from, "from.first_name"),
      .text = text_of(from) + description_of(from),
      .files = files_of(from)};
  if (const auto date = number_at(from, "date"); date > 0 && date < last_date)
    message.mark = {.position = date};
  if (text_at(from, "chat.type") != "private")
    message.group = {message.conversation, message.thread.empty() ? "1" : message.thread};

  // Every message of a topic counts as a reply to the topic's creation.
  const auto& answered = value_at(from, "reply_to_message");
  if (value_at(answered, "forum_topic_created").is_null()) {
    message.mentioned = text_at(answered, "from.id") == bot.id;
    message.quoted = text_of(answered);
  }
  if (const auto& origin = value_at(from, "forward_origin"); origin.is_object()) {
    // The text is its author's, so it neither addresses a command nor mentions the bot.
    message.forwarded_from = get_origin_name(origin);
    return message;
  }
  const auto handle = '@' + lowercase(bot.username);
  if (const auto addressee = lowercase(addressee_of_command(message.text)); !addressee.empty()) {
    if (addressee != handle) return std::nullopt;
    message.text.erase(message.text.find('@'), handle.size());
    message.mentioned = true;
  } else if (names(message.text, handle)) {
    message.text = without_mention(message.text, handle);
    message.mentioned = true;
  }
  return message;
}

} // namespace holdfast
