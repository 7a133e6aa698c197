#include "app/channels/adapters/discord_inbox.hpp"

#include "app/net/url.hpp"

namespace holdfast {

namespace {

constexpr std::size_t page_size = 100;
enum channel_type { announcement_thread = 10, private_thread = 12 };
enum message_type { plain_message = 0, reply_message = 19 };

/// An id holds the milliseconds since 2015 above 22 other bits.
constexpr wall_time snowflake_epoch = std::chrono::sys_days{std::chrono::year{2015} / 1 / 1};
constexpr int bits_below_time = 22;

std::int64_t snowflake_at(wall_time time) {
  return age(snowflake_epoch, time).count() << bits_below_time;
}

void append_discord_files(inbound_message& message, const json::value& source) {
  for (const auto& file : list_at(source, "attachments"))
    message.files.push_back({text_at(file, "filename"), text_at(file, "content_type"),
                             number_at(file, "size"), text_at(file, "url")});
}

/// A bot's message often has all its text in embeds.
std::string get_snapshot_text(const json::value& original) {
  auto text = text_at(original, "content");
  for (const auto& embed : list_at(original, "embeds"))
    for (const auto* field : {"title", "description"})
      if (const auto line = text_at(embed, field); !line.empty()) text += (text.empty() ? "" : "\n") + line;
  return text;
}

} // namespace

wall_time time_of_snowflake(std::int64_t id) {
  return snowflake_epoch + duration{id >> bits_below_time};
}

discord_inbox::discord_inbox(receiver& owner, provider_api api, std::map<std::string, std::int64_t> bookmarks,
                             std::optional<wall_time> since, std::function<void()> on_settled)
    : owner_(owner),
      api_(std::move(api)),
      missed_(owner, {std::bind_front(&discord_inbox::read, this), snowflake_at, std::move(on_settled)},
              std::move(bookmarks), since) {}

void discord_inbox::dispatch(std::string_view type, const json::value& data) {
  if (type == "MESSAGE_CREATE") return take_message(data);
  if (type == "GUILD_CREATE") return take_server(data);
  if (type == "CHANNEL_CREATE" || type == "THREAD_CREATE") return learn(data, text_at(data, "guild_id"));
  if (type != "READY") return;
  missed_.begin();
  // A bot cannot list its direct messages, so the bookmarks are all that is known of them.
  for (const auto& [channel, position] : missed_.bookmarks()) missed_.add(channel);
  awaited_servers_.clear();
  for (const auto& server : list_at(data, "guilds")) awaited_servers_.insert(text_at(server, "id"));
  if (awaited_servers_.empty()) missed_.listed();
}

void discord_inbox::stop_awaiting_servers() {
  awaited_servers_.clear();
  missed_.listed();
}

void discord_inbox::learn(const json::value& channel, const std::string& server) {
  const auto type = number_at(channel, "type");
  const bool is_thread = type >= announcement_thread && type <= private_thread;
  rooms_[text_at(channel, "id")] = {server, is_thread ? text_at(channel, "parent_id") : ""};
}

void discord_inbox::take_server(const json::value& server) {
  const auto id = text_at(server, "id");
  // What was said before the bot joined a server is not for the bot.
  const bool awaited = awaited_servers_.erase(id) > 0;
  for (const auto* kind : {"channels", "threads"}) {
    for (const auto& channel : list_at(server, kind)) {
      learn(channel, id);
      const auto place = text_at(channel, "id");
      if (awaited && number_from(text_at(channel, "last_message_id")) > missed_.position_of(place))
        missed_.add(place);
    }
  }
  if (awaited && awaited_servers_.empty()) missed_.listed();
}

void discord_inbox::take_message(const json::value& message) {
  if (text_at(message, "author.id") == bot_) return;
  const auto channel = text_at(message, "channel_id");
  if (text_at(message, "guild_id").empty()) rooms_.try_emplace(channel);
  missed_.pass(channel, [this, message] { deliver(message); }, !rooms_.contains(channel));
}

void discord_inbox::deliver(const json::value& message) {
  const auto channel = text_at(message, "channel_id");
  if (!rooms_.contains(channel) && missed_.is_behind(channel))
    return missed_.hold_until_read(channel, [this, message] { deliver(message); });
  // A channel that may not be looked up is taken not to be a thread.
  rooms_.try_emplace(channel, room{text_at(message, "guild_id")});
  missed_.report(message_from(message, channel));
}

void discord_inbox::read(const std::string& channel, std::int64_t after, const sink<history_result>& then) {
  const auto path = "/channels/" + percent_encoded(channel);
  if (!rooms_.contains(channel)) {
    api_.get(path, owner_.guard([this, channel, after, then](api_answer answer) {
      if (!answer.fault && text_at(answer.body, "id") != channel)
        answer.fault = {send_result::rejected, "the answer is not about this channel"};
      if (answer.fault) return then(std::unexpected{std::move(answer)});
      learn(answer.body, text_at(answer.body, "guild_id"));
      read(channel, after, then);
    }));
    return;
  }
  api_.get(fmt::format("{}/messages?after={}&limit={}", path, after, page_size),
           owner_.guard([this, channel, then](api_answer answer) {
             if (answer.fault) return then(std::unexpected{std::move(answer)});
             history_page page;
             if (const auto* messages = answer.body.if_array())
               for (const auto& message : *messages) page.messages.push_back(message_from(message, channel));
             page.more = page.messages.size() == page_size;
             then(std::move(page));
           }));
}

inbound_message discord_inbox::message_from(const json::value& message, const std::string& channel) const {
  const auto& [server, parent] = rooms_.at(channel);
  const auto id = text_at(message, "id");
  inbound_message read{.id = id,
                       .conversation = parent.empty() ? channel : parent,
                       .thread = parent.empty() ? "" : channel,
                       .message_id = id,
                       .sender = text_at(message, "author.id"),
                       .sender_name = text_at(message, "author.username"),
                       .mark = bookmark{channel, number_from(id)}};
  const auto type = number_at(message, "type");
  if (flag_at(message, "author.bot") || read.sender == bot_ ||
      (type != plain_message && type != reply_message))
    return read;
  if (!server.empty()) read.group = {server, read.conversation};
  read.mentioned = text_at(message, "referenced_message.author.id") == bot_ ||
                   std::ranges::any_of(list_at(message, "mentions"),
                                       [&](const auto& user) { return text_at(user, "id") == bot_; });
  read.text =
      without_mention(without_mention(text_at(message, "content"), "<@" + bot_ + '>'), "<@!" + bot_ + '>');
  read.quoted = text_at(message, "referenced_message.content");
  append_discord_files(read, message);
  // A snapshot does not name its author.
  for (const auto& snapshot : list_at(message, "message_snapshots")) {
    const auto& original = value_at(snapshot, "message");
    read.forwarded_from.emplace();
    read.text += (read.text.empty() ? "" : "\n\n") + get_snapshot_text(original);
    append_discord_files(read, original);
  }
  return read;
}

} // namespace holdfast
