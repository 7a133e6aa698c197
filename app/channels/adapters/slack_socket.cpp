#include "app/channels/adapters/slack_socket.hpp"

#include "actors/inbox/rules.hpp"
#include "app/channels/adapters/catch_up.hpp"
#include "app/channels/adapters/slack_history.hpp"
#include "app/channels/text/replaced.hpp"
#include "app/net/websocket_client.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

/// Each thread costs a request at each connection, so only the newest are read.
constexpr std::size_t max_threads_read = 30;

struct slack_memo {
  std::optional<wall_time> complete_since;
};
BOOST_DESCRIBE_STRUCT(slack_memo, (), (complete_since))

std::string place_of(const std::string& conversation, const std::string& thread) {
  return thread.empty() ? conversation : conversation + '/' + thread;
}

chat_route route_at(const std::string& place) {
  const auto slash = place.find('/');
  return {.conversation = place.substr(0, slash),
          .thread = slash == std::string::npos ? "" : place.substr(slash + 1)};
}

std::string unescape_slack_text(const std::string& text) {
  return replaced(replaced(replaced(text, "&lt;", "<"), "&gt;", ">"), "&amp;", "&");
}

void append_slack_files(inbound_message& message, const json::value& source) {
  for (const auto& file : list_at(source, "files"))
    message.files.push_back({text_at(file, "name"), text_at(file, "mimetype"), number_at(file, "size"),
                             text_at(file, "url_private")});
}

/// A forward is an attachment, and the event's own text is the sender's comment. The forward becomes a block
/// quote, so that none of its lines can pass for the comment.
void apply_slack_shares(inbound_message& message, const json::value& event) {
  std::string quotes;
  for (const auto& share : list_at(event, "attachments")) {
    if (!flag_at(share, "is_share")) continue;
    const auto author = text_at(share, "author_name");
    message.forwarded_from = message.forwarded_from ? *message.forwarded_from + ", " + author : author;
    auto text = text_at(share, "text");
    if (text.empty()) text = text_at(share, "fallback");
    quotes += "> " + replaced(unescape_slack_text(text), "\n", "\n> ") + "\n\n";
    append_slack_files(message, share);
  }
  if (!message.forwarded_from) return;
  message.text = message.text.empty() ? quotes : quotes + "[The sender's comment]\n" + message.text;
}

/// Its id is its conversation and `ts`, and not the event's: the history has no events, and a mention comes
/// as two.
inbound_message message_from(const json::value& event, const std::string& conversation,
                             const std::string& bot) {
  const auto ts = text_at(event, "ts");
  const auto thread = text_at(event, "thread_ts") == ts ? "" : text_at(event, "thread_ts");
  inbound_message message{.id = conversation + ':' + ts,
                          .conversation = conversation,
                          .thread = thread,
                          .message_id = ts,
                          .sender = text_at(event, "user"),
                          .sender_name = text_at(event, "user_profile.real_name"),
                          .mark = bookmark{place_of(conversation, thread), slack_position(ts)}};
  const auto subtype = text_at(event, "subtype");
  const bool is_speech = subtype.empty() || subtype == "file_share" || subtype == "thread_broadcast";
  if (!is_speech || message.sender == bot || !text_at(event, "bot_id").empty()) return message;
  if (!conversation.starts_with('D')) message.group = {conversation};
  const auto text = text_at(event, "text");
  const auto mention = "<@" + bot + '>';
  message.mentioned = text.contains(mention) || text_at(event, "parent_user_id") == bot;
  message.text = unescape_slack_text(without_mention(text, mention));
  append_slack_files(message, event);
  apply_slack_shares(message, event);
  return message;
}

class socket_link final : public receiver {
 public:
  socket_link(boost::asio::io_context& loop, provider_api bot, provider_api app, start_channel start)
      : receiver(loop, std::move(start.report)),
        api_(std::move(bot)),
        app_api_(std::move(app)),
        memo_(from_json<slack_memo>(start.memo).value_or(slack_memo{})),
        missed_(*this,
                {std::bind_front(&socket_link::read, this), slack_position_at, [this] { save_progress(); }},
                std::move(start.bookmarks), memo_.complete_since) {
    save_progress();
    connect();
  }

 private:
  void connect() {
    api_.post("/auth.test", json::object{}, guard([this](const api_answer& me) {
                if (me.fault) return try_again({link_state::down, me.fault->detail}, me.fault->pause);
                bot_ = text_at(me.body, "user_id");
                app_api_.post("/apps.connections.open", json::object{},
                              guard([this](const api_answer& answer) { open(answer); }));
              }));
  }

  void open(const api_answer& answer) {
    if (answer.fault)
      return try_again({link_state::degraded, "appToken: " + answer.fault->detail}, answer.fault->pause);
    socket_ = std::make_unique<websocket_client>(
        io, text_at(answer.body, "url"),
        websocket_handlers{
            .on_message = [this](std::string_view text) { take(parse_json(text).value_or(json::value())); },
            .on_alive =
                [this] {
                  reset_backoff();
                  report(link_changed{link_state::connected});
                },
            .on_closed = [this](int /*code*/,
                                const std::string& reason) { try_again({link_state::degraded, reason}); }});
  }

  void try_again(link_changed fault, duration at_least = {}) {
    socket_.reset();
    ++connection_;
    back_off(std::move(fault), [this] { connect(); }, at_least);
  }

  void take(const json::value& envelope) {
    const auto type = text_at(envelope, "type");
    if (type == "disconnect")
      return try_again(
          {link_state::degraded, "Slack asked for a new connection: " + text_at(envelope, "reason")});
    report(link_changed{link_state::connected});
    if (type == "hello") return find_missed();

    const auto acknowledge = [this, id = text_at(envelope, "envelope_id"), connection = connection_] {
      if (connection == connection_ && !id.empty())
        socket_->send(json::serialize(json::object{{"envelope_id", id}}));
    };
    const auto& event = value_at(envelope, "payload.event");
    const auto kind = text_at(event, "type");
    auto message = message_from(event, text_at(event, "channel"), bot_);
    // Edits and deletions are hidden, and have no place in the history.
    if ((kind != "message" && kind != "app_mention") || flag_at(event, "hidden") || message.sender == bot_)
      return acknowledge();
    missed_.pass(message.mark->place, [this, message, acknowledge] { missed_.report(message, acknowledge); });
  }

  void find_missed() {
    missed_.begin();
    std::multimap<std::int64_t, std::string, std::greater<>> threads;
    for (const auto& [place, position] : missed_.bookmarks()) {
      if (route_at(place).thread.empty())
        missed_.add(place);
      else
        threads.emplace(position, place);
    }
    for (const auto& [position, place] : threads | std::views::take(max_threads_read)) missed_.add(place);
    list_conversations(1);
  }

  void list_conversations(int attempt) {
    read_slack_list(
        api_, "/users.conversations?types=im,mpim,public_channel,private_channel&exclude_archived=true",
        "channels", guard([this, attempt, connection = connection_](const slack_items& conversations) {
          // It may lack a conversation that began since. The next connection lists them again.
          if (connection != connection_) return;
          if (!conversations) {
            const auto& answer = conversations.error();
            log_scope{"channels"}.warn("slack: only known conversations are read for missed messages: {}",
                                       answer.fault->detail);
            if (const auto wait =
                    wait_before_rereading({.refused = answer.is_refusal(), .failures = attempt}))
              return after(std::max(*wait, answer.fault->pause), [this, attempt, connection] {
                if (connection == connection_) list_conversations(attempt + 1);
              });
          }
          for (const auto& conversation : conversations.value_or(json::array{}))
            missed_.add(text_at(conversation, "id"));
          missed_.listed();
        }));
  }

  void read(const std::string& place, std::int64_t after, const sink<history_result>& then) {
    const auto route = route_at(place);
    read_slack_history(api_, route, after, guard([this, route, after, then](slack_items items) {
                         if (!items) return then(std::unexpected{std::move(items.error())});
                         history_page page;
                         for (const auto& item : *items) {
                           auto message = message_from(item, route.conversation, bot_);
                           // A thread is listed with its first message, which belongs to the top level.
                           if (!route.thread.empty() && message.thread.empty()) continue;
                           if (message.mark->position <= after) continue;
                           if (number_at(item, "reply_count") > 0 && route.thread.empty())
                             add_thread_of(message);
                           page.messages.push_back(std::move(message));
                         }
                         then(std::move(page));
                       }));
  }

  /// Once the bookmark has passed its first message, only one of its own leads to a thread.
  void add_thread_of(const inbound_message& first) {
    const auto thread = place_of(first.conversation, first.message_id);
    missed_.anchor(first.conversation, {thread, first.mark->position});
    missed_.add(thread);
  }

  void save_progress() {
    const auto since = missed_.complete_since();
    if (std::exchange(memo_.complete_since, since) != since) report(save_memo{to_json(memo_)});
  }

  provider_api api_;
  provider_api app_api_;
  slack_memo memo_;
  catch_up missed_;
  std::string bot_;
  std::unique_ptr<websocket_client> socket_;
  /// Counts hang-ups. An envelope is acknowledged only on the connection that brought it.
  int connection_{};
};

} // namespace

std::shared_ptr<receiver> slack_receiver(boost::asio::io_context& io, provider_api bot, provider_api app,
                                         start_channel start) {
  return std::make_shared<socket_link>(io, std::move(bot), std::move(app), std::move(start));
}

} // namespace holdfast
