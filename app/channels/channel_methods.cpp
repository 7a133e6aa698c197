#include "app/channels/hub.hpp"
#include "persistence/queries/channels.hpp"

namespace holdfast {

namespace {

constexpr int parked_shown = 50;

struct channel_params {
  std::string channel;
};
BOOST_DESCRIBE_STRUCT(channel_params, (), (channel))

struct channel_view {
  std::string account_id = "default";
  bool configured = true;
  bool running{};
  bool connected{};
  /// A `link_state` while it runs, and otherwise a `channel_run`.
  std::string state;
  std::optional<std::string> last_error;
  std::optional<wall_time> last_poll_at;
  std::optional<wall_time> last_inbound_at;
  std::optional<wall_time> last_outbound_at;
};
BOOST_DESCRIBE_STRUCT(channel_view, (),
                      (account_id, configured, running, connected, state, last_error, last_poll_at,
                       last_inbound_at, last_outbound_at))

json::value view_of(const hosted_channel& channel) {
  channel_view view{.running = channel.run == channel_run::running,
                    .connected = channel.link.state == link_state::connected,
                    .last_poll_at = channel.last_success_at,
                    .last_inbound_at = channel.last_inbound_at,
                    .last_outbound_at = channel.outbound.last_sent_at()};
  view.state = view.running ? name_of(channel.link.state) : name_of(channel.run);
  if (!channel.link.detail.empty()) view.last_error = channel.link.detail;
  if (channel.run == channel_run::held) view.last_error = "the crash-loop breaker holds it back";
  return to_json(view);
}

json::object views_of(const channel_hub& hub, const std::string& only) {
  json::object views;
  for (const auto& [name, channel] : hub.all())
    if (only.empty() || name == only) views[name] = view_of(channel);
  return views;
}

/// `channels` has it all. The rest repeats it in the shape that OpenClaw's clients read.
json::value status_from(json::object views, const std::vector<parked_row>& parked) {
  json::array order;
  json::object labels;
  json::object accounts;
  json::object defaults;
  for (const auto& view : views) {
    order.emplace_back(view.key());
    labels[view.key()] = view.key();
    accounts[view.key()].emplace_array().push_back(view.value());
    defaults[view.key()] = "default";
  }
  json::array set_aside;
  for (const auto& row : parked)
    if (views.contains(row.channel)) set_aside.push_back(to_json(row));
  return {{"ts", to_json(wall_now())},
          {"channels", std::move(views)},
          {"parked", set_aside},
          {"channelOrder", order},
          {"channelLabels", labels},
          {"channelAccounts", accounts},
          {"channelDefaultAccountId", defaults}};
}

} // namespace

void install_channel_methods(gateway_context& gateway) {
  auto& hub = gateway.get<channel_hub>();
  gateway.on_status.add([&hub](json::object& status) { status["channels"] = views_of(hub, {}); });

  gateway.methods.add<channel_params>(
      "channels.status", scope::read, [&](const channel_params& params, const method_call& call) {
        if (const auto named = hub.find(params.channel); !named && !params.channel.empty())
          return call.refuse(named.error());
        gateway.pool.query(
            [views = views_of(hub, params.channel)](database& db) {
              return status_from(views, parked_messages(db, parked_shown));
            },
            call);
      });

  for (const auto& [name, act] :
       {std::pair{"channels.start", &channel_hub::start}, {"channels.stop", &channel_hub::stop}})
    gateway.methods.add<channel_params>(name, scope::admin,
                                        [&hub, act](const channel_params& params, const method_call& call) {
                                          call((hub.*act)(params.channel).transform([&](done) {
                                            auto view = view_of(hub.all().at(params.channel));
                                            view.as_object()["channel"] = params.channel;
                                            return view;
                                          }));
                                        });
}

} // namespace holdfast
