#include "app/channels/hub.hpp"
#include "app/gateway/request_lines.hpp"
#include "messages/revoked_chat.hpp"
#include "messages/text.hpp"
#include "persistence/queries/channels.hpp"

namespace holdfast {

namespace {

struct pairing_params {
  /// Empty for any.
  std::string channel;
  std::string code;
  std::string sender;
  bool notify{};
};
BOOST_DESCRIBE_STRUCT(pairing_params, (), (channel, code, sender, notify))

class pairing_desk {
 public:
  explicit pairing_desk(gateway_context& gateway)
      : gateway_(gateway), hub_(gateway.get<channel_hub>()), lines_(gateway) {}

  using rows = std::vector<pairing_row>;
  using action = void (pairing_desk::*)(const pairing_params&, const rows&, const method_call&);

  /// The method gets the rows that have not expired, of the channel that it names.
  void add(std::string name, action act) {
    gateway_.methods.add<pairing_params>(
        std::move(name), scope::admin, [this, act](const pairing_params& params, const method_call& call) {
          if (const auto named = hub_.find(params.channel); !named && !params.channel.empty())
            return call.refuse(named.error());
          if (act == &pairing_desk::list) return read_for(act, params, call);
          // Changes stand in one line for all channels, since a request need not name one.
          lines_.join({}, [this, act, params, call](request_hold next) {
            read_for(act, params, call.keeping(std::move(next)));
          });
        });
  }

  void list(const pairing_params& /*params*/, const rows& stored, const method_call& call) {
    json::array requests;
    json::array paired;
    for (const auto& row : stored)
      (row.stage == pairing_stage::requested ? requests : paired).push_back(view_of(row));
    call.answer({{"requests", requests}, {"paired", paired}});
  }

  void approve(const pairing_params& params, const rows& stored, const method_call& call) {
    const auto found = std::ranges::find_if(stored, [&](const pairing_row& row) {
      return row.stage == pairing_stage::requested && lowercase(row.code) == lowercase(trim(params.code));
    });
    if (found == stored.end())
      return call.refuse({error_code::not_found, "no request has that code; a code is good for one hour"});
    auto row = *found;
    auto& channel = *hub_.find(row.channel).value();
    // Once anyone has been let in, ownership is never handed out by the way.
    const bool is_first = std::ranges::none_of(stored, [&](const pairing_row& other) {
      return other.channel == row.channel && other.stage != pairing_stage::requested;
    });
    row.stage = is_first && !configured_owners(channel.registration, *gateway_.config.get())
                    ? pairing_stage::owner
                    : pairing_stage::approved;
    const auto committed = gateway_.on_loop([this, &channel, row, call](const result<done>& commit) {
      if (!commit) return call.refuse(commit.error());
      channel.inbound.pairings.remember(row);
      call.answer(view_of(row));
    });
    const std::vector changes{put(row), erase<revoked_chat_row>(row.channel, row.conversation)};
    if (!params.notify) return gateway_.actors.commit(changes, committed);
    const outbound welcome{.route = {row.channel, row.conversation},
                           .text = "You are paired now. Please send your message again.",
                           .kind = outbound_kind::notice};
    gateway_.actors.request<outbox_protocol>(outbox_for(welcome.route).name,
                                             enqueue_outbound{welcome, changes}, committed);
  }

  void revoke(const pairing_params& params, const rows& stored, const method_call& call) {
    const auto found = std::ranges::find(stored, params.sender, &pairing_row::sender);
    if (params.channel.empty() || found == stored.end())
      return call.refuse({error_code::not_found, "that channel has no request or pairing of that sender"});
    gateway_.actors.commit({erase<pairing_row>(found->channel, found->sender),
                            put(revoked_chat_row{found->channel, found->conversation})},
                           gateway_.on_loop([this, row = *found, call](const result<done>& commit) {
                             if (!commit) return call.refuse(commit.error());
                             hub_.find(row.channel).value()->inbound.pairings.forget(row.sender);
                             call.answer({{"channel", row.channel}, {"sender", row.sender}});
                           }));
  }

 private:
  void read_for(action act, const pairing_params& params, const method_call& call) {
    gateway_.pool.query(all_pairings, [this, act, params, call](result<rows> stored) {
      if (!stored) return call.refuse(stored.error());
      std::erase_if(*stored, [&](const pairing_row& row) {
        return is_expired(row, wall_now()) || !hub_.find(row.channel) ||
               (!params.channel.empty() && row.channel != params.channel);
      });
      (this->*act)(params, *stored, call);
    });
  }

  json::value view_of(const pairing_row& row) {
    const auto& channel = *hub_.find(row.channel).value();
    pairing_book book;
    book.remember(row);
    json::object view{{"channel", row.channel},
                      {"sender", row.sender},
                      {"senderName", row.sender_name},
                      {"requestedAt", to_json(row.requested_at)}};
    if (row.stage == pairing_stage::requested)
      view["code"] = row.code;
    else
      view["owner"] = is_owner(channel.registration, *gateway_.config.get(), book, row.sender);
    return view;
  }

  gateway_context& gateway_;
  channel_hub& hub_;
  request_lines lines_;
};

} // namespace

void install_pairing_methods(gateway_context& gateway) {
  auto& desk = gateway.keep<pairing_desk>(gateway);
  desk.add("pairing.list", &pairing_desk::list);
  desk.add("pairing.approve", &pairing_desk::approve);
  desk.add("pairing.revoke", &pairing_desk::revoke);
}

} // namespace holdfast
